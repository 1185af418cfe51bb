#include "runner/gateway/authorities.h"

#include "core/file.h"

#include <string.h>

GString *authorities_read(const char *usual_file, GString *unread)
{
    static const char *const variables[] = {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE",
                                            "NODE_EXTRA_CA_CERTS", "PROMPTFOO_CA_CERT_PATH"};
    g_autoptr(GString) usual = usual_file ? file_read(usual_file, NULL) : NULL;
    g_autoptr(GString) all = g_string_new(usual ? usual->str : "");
    size_t usual_length = all->len;

    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *path = g_getenv(variables[i]);
        g_autoptr(GError) error = NULL;
        g_autoptr(GString) text = path && *path ? file_read(path, &error) : NULL;

        if (text && !strstr(text->str, "CERTIFICATE-----"))
            fail(&error, "%s holds no certificate in PEM form", path);
        if (error)
            g_string_append_printf(unread, "\n  %s: %s", variables[i], error->message);
        /* The variables often name one bundle, which libcurl would copy and parse several times for each connection. */
        else if (text && !strstr(all->str, text->str))
            g_string_append_printf(all, "\n%s", text->str);
    }
    return all->len > usual_length ? g_steal_pointer(&all) : NULL;
}
