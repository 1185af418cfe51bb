#include "runner/providers/exchange.h"

#include "core/json.h"
#include "core/text.h"

#include <string.h>

enum { QUOTED_REPLY_COLUMNS = 600 };

static bool is_token(const char *text)
{
    return *text && !text[strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "!#$%&'*+-.^_`|~")];
}

static char **header_lines(const struct value *headers, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    VALUE_EACH (content, headers) {
        const char *name = value_key_at(headers, content_index);
        if (!is_token(name) || strcspn(value_string(content), "\r\n") != value_string_length(content)) {
            fail(error, "the header '%s' cannot be sent: it needs a plain name, and no line break in its value", name);
            return NULL;
        }
        g_autofree char *line = g_strconcat(name, ": ", value_string(content), NULL);
        g_strv_builder_add(builder, line);
    }
    return g_strv_builder_end(builder);
}

static bool check_target(const struct exchange *exchange, GError **error)
{
    const char *url = value_get_string(exchange->request, "url");

    if (!is_token(value_get_string(exchange->request, "method")))
        return fail(error, "'%s' is not an HTTP method", value_get_string(exchange->masked, "method"));
    if (!g_str_has_prefix(url, "http://") && !g_str_has_prefix(url, "https://"))
        return fail(error, "'%s' is not an http:// or https:// URL", value_get_string(exchange->masked, "url"));
    return true;
}

void exchange_start(struct trial *trial, const struct exchange *exchange)
{
    const struct settings *settings = trial->provider->settings;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) headers = header_lines(value_get(exchange->request, "headers"), &error);

    if (!headers || !check_target(exchange, &error)) {
        exchange->done(&(struct http_reply){.problem = error->message}, trial);
        return;
    }
    struct route *route = trial_route(trial);
    g_autofree char *variant = account_variant(exchange->account, exchange->variant, exchange->request, &trial->route);
    const char *timeout = settings_getenv(settings, "REQUEST_TIMEOUT_MS");
    const struct value *body = value_get(exchange->request, "body");
    bool is_masked = exchange->masked != exchange->request;

    struct http_request request = {
        .method = value_get_string(exchange->request, "method"),
        .url = value_get_string(exchange->request, "url"),
        .headers = (const char *const *)headers,
        .body = value_string(body),
        .body_length = value_string_length(body),
        .shown_url = is_masked ? value_get_string(exchange->masked, "url") : NULL,
        .shown_body = is_masked ? value_get_string(exchange->masked, "body") : NULL,
        .variant = variant,
        .secrets = settings->secrets,
        .unsendable = exchange->unsendable,
        .ollama = exchange->ollama,
        .timeout_ms = timeout ? MAX(g_ascii_strtoll(timeout, NULL, 10), 0) : 0,
        .refuses_secrets = checklist_has_negation(trial->checklist),
        .worth_keeping = exchange->worth_keeping,
    };

    route_send(route, &request, exchange->done, trial);
}

void exchange_set_header(struct value *headers, const char *name, const struct value *content)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_autoptr(Value) text = json_as_text(content);
    const char *start = value_string(text);
    const char *end = start + value_string_length(text);

    while (start < end && g_ascii_isspace(end[-1]))
        end--;
    value_set_take(headers, lower, value_new_bytes(start, end - start));
}

bool exchange_fail(GError **error, const char *what, const char *body, size_t length)
{
    g_autofree char *quoted = text_one_line(body, length, QUOTED_REPLY_COLUMNS);

    return fail(error, "%s: %s", what, length ? quoted : "(an empty reply)");
}
