#include "runner/gateway/network.h"

#include "core/text.h"
#include "runner/gateway/protocol.h"
#include "runner/gateway/route.h"
#include "runner/process/listeners.h"

#include <stdlib.h>
#include <string.h>

enum { HOST_COLUMNS = 255, CONTACTS_MAX = 1000 };

/* Sets the port to -1 if there is none. */
static char *split_host(const char *text, int *port)
{
    g_autofree char *url = g_strconcat("x://", text, NULL);
    char *host = NULL;

    *port = -1;
    if (g_hostname_is_ip_address(text))
        return g_strdup(text);
    if (!strpbrk(text, "/@?#*, \t\n"))
        g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, port, NULL);
    return host;
}

bool network_check_host(const char *text, struct place place, GError **error)
{
    int port;
    g_autofree char *host = text ? split_host(text, &port) : NULL;

    if (host && *host)
        return true;
    fail_at(error, place, "'%s' is not a host", text ? text : "this");
    return fail_hint(error, "write a name or an address, with or without a port: example.com, localhost:5432");
}

static const char *allowed_at(const struct route *route, size_t index)
{
    const struct route_options *options = &route->options;
    size_t own = value_count(options->claim_hosts);

    if (index < own)
        return value_string(value_at(options->claim_hosts, index));
    return options->run_hosts ? options->run_hosts[index - own] : NULL;
}

static bool is_loopback(const char *host)
{
    return g_ascii_strcasecmp(host, "localhost") == 0 || g_strv_contains(KEYS("::1", "::", "0.0.0.0", ""), host) ||
           (g_str_has_prefix(host, "127.") && g_hostname_is_ip_address(host));
}

static bool is_allowed(const struct route *route, const char *host, int port)
{
    for (size_t i = 0; allowed_at(route, i); i++) {
        int allowed_port;
        g_autofree char *allowed = split_host(allowed_at(route, i), &allowed_port);
        bool is_same = g_ascii_strcasecmp(allowed, host) == 0 || (is_loopback(allowed) && is_loopback(host));

        if (is_same && (allowed_port < 0 || port == 0 || port == allowed_port))
            return true;
    }
    return is_loopback(host) && listeners_include_descendant(port);
}

char *network_proxy_url(const struct route *route)
{
    return g_strdup_printf("http://stilltrue:%s@127.0.0.1:%u", route->token, server_port(route->gateway->server));
}

/* Loopback stays with the proxy, so that a model call to another of its ports is still caught. */
char *network_direct_hosts(const struct route *route)
{
    GString *hosts = g_string_new(NULL);

    for (size_t i = 0; allowed_at(route, i); i++) {
        int port;
        g_autofree char *host = split_host(allowed_at(route, i), &port);

        if (port < 0 || !is_loopback(host))
            g_string_append_printf(hosts, "%s%s", hosts->len ? "," : "", host);
    }
    return g_string_free(hosts, false);
}

/* What has once been served is forgiven: a probe may knock at its own server before that listens, and mellea looks a
 * server's name up before it calls it through the proxy. */
static void note_contact(struct route *route, const char *host, int port, bool is_served)
{
    g_autofree char *shown = text_one_line(host, strlen(host), HOST_COLUMNS);
    g_autofree char *key = g_strdup_printf("%d %s", port, is_loopback(host) ? "" : shown);

    if (!route->contacts)
        route->contacts = value_new_map();
    if (is_served || (!value_get(route->contacts, key) && value_count(route->contacts) < CONTACTS_MAX))
        value_set_string(route->contacts, key, is_served ? NULL : shown);
}

struct value *network_refused(const struct route *route)
{
    g_autoptr(Value) hosts = value_new_map();

    VALUE_EACH (host, route->contacts)
        if (value_string(host))
            value_set_bool(hosts, value_string(host), true);
    value_sort_keys(hosts);
    return value_count(hosts) ? value_keys(hosts) : NULL;
}

void network_answer_question(struct route *route, struct client *client, const struct server_request *request)
{
    g_autofree char *question = g_strndup(request->body, request->body_length);
    char *host;
    int port = (int)strtol(question, &host, 10);
    bool allowed = is_allowed(route, g_strchug(host), port);

    note_contact(route, host, port, allowed);
    client_reply(client, allowed ? 200 : 403, NULL, "", 0);
}

/* Model servers stand under all sorts of prefixes, and not every one has /v1. */
static char *model_path(const struct server_request *request)
{
    bool is_post = g_str_equal(request->method, "POST");

    for (const char *tail = request->path; tail && tail[0] && tail[1]; tail = strchr(tail + 1, '/')) {
        for (const char *const *prefix = KEYS("", "/v1"); *prefix; prefix++) {
            g_autofree char *path = g_strconcat(*prefix, tail, NULL);
            int status;
            g_autoptr(Value) answer = protocol_local_answer(path, NULL, &status);

            if (answer || (is_post && protocol_endpoint(path)))
                return g_steal_pointer(&path);
        }
    }
    return NULL;
}

char *network_intercept(struct route *route, struct client *client, const struct server_request *request)
{
    bool is_tunnel = g_str_equal(request->method, "CONNECT");
    bool is_relayed = !is_tunnel && is_loopback(request->host) && is_allowed(route, request->host, request->port);
    char *path = is_tunnel || is_relayed ? NULL : model_path(request);

    note_contact(route, request->host, path ? 0 : request->port, is_relayed || path);
    if (is_relayed)
        client_relay(client, request);
    else if (!path)
        client_hang_up(client);
    return path;
}
