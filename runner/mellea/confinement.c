#include "runner/mellea/confinement.h"

#include "runner/gateway/network.h"

#include <string.h>

const char confinement_guard[] = {
#embed "network_guard.py" suffix(, )
    0};

char **confinement_environment(void)
{
    static const char *const settings[][2] = {
        {"PYTHONHASHSEED", "0"}, /* or the order of a set would change the request */
        {"PYTHONUTF8", "1"},
        {"OPENAI_API_KEY", SECRET_DUMMY "OPENAI_API_KEY"}, /* the client insists on one */
        {"OPENBLAS_NUM_THREADS", "1"},                     /* claims already use every core */
    };
    /* Each client would parse a whole bundle of certificates, only to speak plain HTTP. A folder is read on demand. */
    static const char *const removed[] = {"SSL_CERT_FILE", "OLLAMA_API_KEY", "PYTHONOPTIMIZE", "PYTHONINSPECT", NULL};
    g_auto(GStrv) names = g_listenv();
    char **environment = g_environ_setenv(secrets_dummy_environment(), "SSL_CERT_DIR", "/etc/ssl/certs", false);

    for (char **name = names; *name; name++)
        if (g_strv_contains(removed, *name) || g_str_has_suffix(*name, "_proxy") || g_str_has_suffix(*name, "_PROXY"))
            environment = g_environ_unsetenv(environment, *name);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        environment = g_environ_setenv(environment, settings[i][0], settings[i][1], true);
    return environment;
}

struct value *confinement_variables(struct route *route, GError **error)
{
    const char *url = route_url(route, error);

    if (!url)
        return NULL;
    g_autofree char *proxy = network_proxy_url(route);
    g_autofree char *direct = network_direct_hosts(route);
    g_autofree char *openai = g_strconcat(url, "/v1", NULL);
    const char *const settings[][2] = {
        {"STILLTRUE_GATEWAY", url}, {"OLLAMA_HOST", url},   {"OPENAI_BASE_URL", openai}, {"http_proxy", proxy},
        {"HTTP_PROXY", proxy},      {"https_proxy", proxy}, {"no_proxy", direct},        {"NO_PROXY", direct},
    };
    struct value *variables = value_new_map();

    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        value_set_string(variables, settings[i][0], settings[i][1]);
    return variables;
}
