/* Text inside XML and HTML. */
#pragma once

#include <glib.h>

/* Appends text so that it stays text, in an element or in a quoted attribute. Broken UTF-8 becomes U+FFFD, and control
 * codes become escapes such as \x1b. */
void markup_append(GString *out, const char *text, size_t length);

/* Appends `pattern` as it is, but with the next string, escaped, in place of each "%s". There is no other conversion.
 */
void markup_format(GString *out, const char *pattern, ...) G_GNUC_PRINTF(2, 3);
