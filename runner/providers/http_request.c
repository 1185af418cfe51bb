#include "runner/providers/http_request.h"

#include "core/json.h"
#include "core/phrase.h"
#include "runner/providers/exchange.h"

#include <string.h>

struct writer {
    const struct settings *settings;
    const struct value *vars;
    GError **error;
};

/* Text being written, and for JSON how far it has been read. */
struct draft {
    GString *out;
    size_t read;
    bool in_string;
};

typedef void (*escaper)(struct draft *draft, const struct value *text);

static struct value *render(const struct writer *writer, const struct value *item)
{
    g_autoptr(Value) text = item ? json_as_text(item) : value_new_string("");

    return settings_render(writer->settings, text, writer->vars, writer->error);
}

static void append_escaped(GString *out, const struct value *text, const char *allowed)
{
    g_autofree char *escaped =
        g_uri_escape_bytes((const guint8 *)value_string(text), value_string_length(text), allowed);

    g_string_append(out, escaped);
}

/* Before the query a variable may be a base URL or several steps of a path. */
static void escape_in_url(struct draft *draft, const struct value *text)
{
    GString *out = draft->out;

    append_escaped(out, text, strchr(out->str, '?') ? NULL : out->len ? ":/@" : ":/@?&=%[]");
}

/* Whether it is nothing, or whole values, which cannot close what they stand in or add a field to it. */
static bool is_json_items(const struct value *text)
{
    g_autoptr(GString) list = g_string_new("[");

    g_string_append_c(g_string_append_len(list, value_string(text), (gssize)value_string_length(text)), ']');
    g_autoptr(Value) parsed = json_parse(list->str, list->len, NULL);
    return parsed != NULL;
}

static void escape_in_json(struct draft *draft, const struct value *text)
{
    GString *out = draft->out;
    size_t start = out->len;

    for (; draft->read < out->len; draft->read++) {
        if (out->str[draft->read] == '\\')
            draft->read++;
        else if (out->str[draft->read] == '"')
            draft->in_string = !draft->in_string;
    }
    /* A tag that the body begins with is the body. */
    if (!draft->in_string && (strspn(out->str, " \t\r\n") == out->len || is_json_items(text))) {
        g_string_append_len(out, value_string(text), (gssize)value_string_length(text));
        return;
    }
    json_append_string(out, value_string(text), value_string_length(text));
    if (draft->in_string)
        g_string_erase(g_string_truncate(out, out->len - 1), (gssize)start, 1);
}

static void escape_in_form(struct draft *draft, const struct value *text)
{
    append_escaped(draft->out, text, NULL);
}

static struct value *render_escaped(const struct writer *writer, const struct value *template, escaper escape)
{
    const struct engine_options *options = engine_options(writer->settings->engine);

    if (!options->render)
        return value_ref(template);
    g_autoptr(Value) pieces = options->render_pieces(template, writer->vars, options->render_data, writer->error);
    g_autoptr(GString) out = g_string_new(NULL);
    struct draft draft = {.out = out};

    VALUE_EACH (piece, pieces) {
        if (piece_index % 2)
            escape(&draft, piece);
        else
            append_value_text(out, piece);
    }
    return pieces ? value_new_bytes(out->str, out->len) : NULL;
}

static bool append_parameter(const struct writer *writer, GString *url, const struct value *name,
                             const struct value *content)
{
    g_autoptr(Value) text = render(writer, content);

    if (!text)
        return false;
    append_escaped(g_string_append_c(url, strchr(url->str, '?') ? '&' : '?'), name, NULL);
    append_escaped(g_string_append_c(url, '='), text, NULL);
    return true;
}

static bool write_url(const struct writer *writer, const struct value *config, struct value *request)
{
    const struct value *parameters = value_get(config, "queryParams");
    const struct value *auth = value_get(config, "auth");
    g_autoptr(Value) start = render_escaped(writer, value_get(config, "url"), escape_in_url);
    g_autoptr(GString) url = g_string_new(value_string(start));

    if (!start)
        return false;
    VALUE_EACH (content, parameters) {
        g_autoptr(Value) name = value_new_string(value_key_at(parameters, content_index));
        if (!append_parameter(writer, url, name, content))
            return false;
    }
    if (value_get_is(auth, "placement", "query") &&
        !append_parameter(writer, url, value_get(auth, "keyName"), value_get(auth, "value")))
        return false;
    g_autofree char *sendable = g_uri_escape_string(
        url->str, G_URI_RESERVED_CHARS_GENERIC_DELIMITERS G_URI_RESERVED_CHARS_SUBCOMPONENT_DELIMITERS "%", false);

    value_set_string(request, "url", sendable);
    return true;
}

static bool write_auth(const struct writer *writer, const struct value *auth, struct value *headers)
{
    bool is_basic = value_get_is(auth, "type", "basic");
    bool is_bearer = value_get_is(auth, "type", "bearer");

    if (!auth || value_get_is(auth, "placement", "query"))
        return true;
    g_autoptr(Value) name = render(writer, value_get(auth, is_basic ? "username" : "keyName"));
    const char *secret_key = is_bearer ? "token" : "value";
    g_autoptr(Value) secret = name ? render(writer, value_get(auth, is_basic ? "password" : secret_key)) : NULL;

    if (!secret)
        return false;
    if (is_basic) {
        g_autofree char *pair = g_strconcat(value_string(name), ":", value_string(secret), NULL);
        g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
        value_set_take(headers, "authorization", value_new_format("Basic %s", encoded));
    } else if (is_bearer) {
        value_set_take(headers, "authorization", value_new_format("Bearer %s", value_string(secret)));
    } else {
        exchange_set_header(headers, value_string(name), secret);
    }
    return true;
}

static bool write_headers(const struct writer *writer, const struct value *config, struct value *headers)
{
    const struct value *written = value_get(config, "headers");

    VALUE_EACH (content, written) {
        g_autoptr(Value) text = render(writer, content);
        if (!text)
            return false;
        exchange_set_header(headers, value_key_at(written, content_index), text);
    }
    return write_auth(writer, value_get(config, "auth"), headers);
}

/* As in promptfoo, a field that comes out as a JSON list or map is sent as one: that is how chat prompts and
 * `{{ history | dump }}` get into a body. */
static struct value *parse_structure(const struct value *item, void *, GError **)
{
    const char *text = value_string(item);
    char first = text[strspn(text, " \t\r\n")];
    struct value *parsed = first == '[' || first == '{' ? json_parse(text, value_string_length(item), NULL) : NULL;

    return parsed ? parsed : value_ref(item);
}

static struct value *json_body(const struct writer *writer, const struct value *written, bool is_raw)
{
    const struct value *prompt = value_get(writer->vars, "prompt");
    const char *text = is_raw ? NULL : value_string(written);
    g_autoptr(Value) parsed = text ? json_parse(text, value_string_length(written), NULL) : NULL;
    const struct value *template = parsed ? parsed : written;

    if (value_is(template, VALUE_STRING) && !value_is(prompt, VALUE_MAP))
        return render_escaped(writer, template, escape_in_json);
    g_autoptr(Value) filled = value_count(template) || !value_is(prompt, VALUE_MAP)
                                  ? settings_render(writer->settings, template, writer->vars, writer->error)
                                  : value_new_map();
    if (!filled)
        return NULL;
    g_autoptr(Value) structured = value_map_texts(filled, parse_structure, NULL, NULL);
    g_autoptr(Value) body = value_copy(structured);

    if (value_is(prompt, VALUE_MAP) && value_is(body, VALUE_MAP))
        value_merge(body, prompt);
    return json_as_text(body);
}

static bool write_body(const struct writer *writer, const struct value *config, struct value *request)
{
    const struct value *written = value_get(config, "body");
    struct value *headers = value_ensure(request, "headers", VALUE_MAP);
    bool is_text = value_is(written, VALUE_STRING);
    struct value *body = NULL;

    if (value_get_is(request, "method", "GET") || (!written && !value_is(value_get(writer->vars, "prompt"), VALUE_MAP)))
        return true;
    if (!value_get(headers, "content-type"))
        value_set_string(headers, "content-type", is_text ? "application/x-www-form-urlencoded" : "application/json");
    const char *type = value_get_string(headers, "content-type");

    if (strstr(type, "json"))
        body = json_body(writer, written, value_get(config, "request") != NULL);
    else if (!is_text)
        return fail(writer->error, "the body must be text, since its content type is %s", type);
    else if (strstr(type, "x-www-form-urlencoded") && strchr(value_string(written), '='))
        body = render_escaped(writer, written, escape_in_form);
    else
        body = render(writer, written);
    if (body)
        value_set_take(request, "body", body);
    return body != NULL;
}

struct value *http_request_write(const struct settings *settings, const struct value *config, const struct value *vars,
                                 GError **error)
{
    struct writer writer = {settings, vars, error};
    g_autoptr(Value) request = value_new_map();
    g_autoptr(Value) method = render(&writer, value_get(config, "method"));

    if (!method)
        return NULL;
    g_autofree char *upper = g_ascii_strup(value_string(method), -1);

    value_set_string(request, "method", *upper ? upper : "GET");
    if (!write_url(&writer, config, request) ||
        !write_headers(&writer, config, value_ensure(request, "headers", VALUE_MAP)) ||
        !write_body(&writer, config, request))
        return NULL;
    return g_steal_pointer(&request);
}

bool http_request_unpack(struct value *config, const struct value *raw, bool uses_https, GError **error)
{
    g_autofree char *text = g_strstrip(g_strdup(value_string(raw)));
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    char *target = lines[0] ? strchr(lines[0], ' ') : NULL;
    char *version = target ? g_strrstr(target + 1, " HTTP/") : NULL;
    struct value *headers = value_set_take(config, "headers", value_new_map());
    char **line = lines + (lines[0] != NULL);

    if (!version)
        return fail_at(error, value_place(raw), "a raw request begins with a line such as POST /chat HTTP/1.1");
    *target++ = *version = '\0';
    for (; *line && *g_strstrip(*line); line++) {
        char *colon = strchr(*line, ':');
        if (!colon)
            return fail_at(error, value_place(raw),
                           "a raw request needs a blank line between its headers and its body");
        *colon = '\0';
        g_autoptr(Value) content = value_new_string(g_strchug(colon + 1));
        exchange_set_header(headers, *line, content);
    }
    g_autofree char *body = g_strstrip(g_strjoinv("\n", line));
    const char *host = value_get_string(headers, "host");

    if (*target == '/' && !host)
        return fail_at(error, value_place(raw), "a raw request needs a Host header");
    value_set_string(config, "method", lines[0]);
    value_set_take(config, "url",
                   *target == '/' ? value_new_format("%s://%s%s", uses_https ? "https" : "http", host, target)
                                  : value_new_string(target));
    if (*body)
        value_set_string(config, "body", body);
    value_remove(headers, "host");
    value_remove(headers, "content-length");
    value_remove(headers, "accept-encoding");
    return true;
}
