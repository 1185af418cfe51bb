#include "reports/markup.h"

#include "core/text.h"

#include <string.h>

static const char *entity(const char *text)
{
    switch (*text) {
    case '&':
        return "&amp;";
    case '<':
        return "&lt;";
    case '>':
        return "&gt;";
    case '"':
        return "&quot;";
    default:
        return NULL;
    }
}

void markup_append(GString *out, const char *text, size_t length)
{
    g_autofree char *printable = text_printable(text, length);

    for (const char *c = printable; *c;) {
        size_t run = strcspn(c, "&<>\"\xEF");

        g_string_append_len(out, c, run);
        c += run;
        if (g_str_has_prefix(c, "\xEF\xBF\xBE") || g_str_has_prefix(c, "\xEF\xBF\xBF")) {
            /* XML allows neither U+FFFE nor U+FFFF. */
            g_string_append(out, "\uFFFD");
            c += 3;
        } else if (entity(c)) {
            g_string_append(out, entity(c++));
        } else if (*c) {
            g_string_append_c(out, *c++);
        }
    }
}

void markup_format(GString *out, const char *pattern, ...)
{
    va_list arguments;

    va_start(arguments, pattern);
    for (const char *slot; (slot = strstr(pattern, "%s")); pattern = slot + 2) {
        const char *text = va_arg(arguments, const char *);

        g_string_append_len(out, pattern, slot - pattern);
        markup_append(out, text, strlen(text));
    }
    g_string_append(out, pattern);
    va_end(arguments);
}
