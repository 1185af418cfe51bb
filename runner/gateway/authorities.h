/* The certificate authorities that the environment names, for servers that no public one vouches for. */
#pragma once

#include <glib.h>

/* Their certificates, after those of `usual_file`, which may be NULL; or NULL if the environment names no others. What
 * cannot be read is described in `unread`, since it matters only where a server is then not trusted. */
GString *authorities_read(const char *usual_file, GString *unread);
