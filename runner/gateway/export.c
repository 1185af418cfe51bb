#include "runner/gateway/export.h"

#include "core/json.h"
#include "core/text.h"
#include "runner/gateway/protocol.h"
#include "runner/gateway/recording.h"

#include <string.h>

enum { LABEL_KEY_DIGITS = 12 };

char *export_label(const struct value *recording)
{
    g_autofree char *id = recording_id(recording);

    return g_strdup_printf("%.*s%s", LABEL_KEY_DIGITS, id, strchr(id, '.'));
}

static void append_body(GString *out, const char *name, const struct value *body)
{
    g_autoptr(Value) parsed = value_is(body, VALUE_STRING)
                                  ? json_parse(value_string(body), value_string_length(body), NULL)
                                  : value_ref(body);

    if (value_is(body, VALUE_STRING))
        g_string_append_printf(out, "%s: %zu bytes\n", name, value_string_length(body));
    else
        g_string_append_printf(out, "%s:\n", name);
    if (value_is(body, VALUE_LIST))
        VALUE_EACH (chunk, body) {
            json_append(out, chunk, JSON_COMPACT);
            g_string_append_c(out, '\n');
        }
    else if (parsed)
        json_append(out, parsed, JSON_PRETTY);
    else
        g_string_append_len(out, value_string(body), value_string_length(body));
    if (out->str[out->len - 1] != '\n')
        g_string_append_c(out, '\n');
}

char *export_recording(const struct value *recording, bool whole)
{
    static const char *const fields[] = {"model", "digest", "server", "status", "content_type", "latency_us"};
    g_autofree char *label = export_label(recording);
    g_autofree char *date = recording_date(recording);
    g_autoptr(GString) out = g_string_new(NULL);

    g_string_printf(out, "recording %s: %s %s\n", label, value_get_string(recording, "method"),
                    value_get_string(recording, "path"));
    if (whole)
        g_string_append_printf(out, "recorded: %s\n", date);
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        g_autoptr(Value) text = json_as_text(value_get(recording, fields[i]));
        if (value_string_length(text) && (whole || !g_str_equal(fields[i], "latency_us")))
            g_string_append_printf(out, "%s: %s\n", fields[i], value_string(text));
    }
    append_body(out, "request", value_get(recording, "request"));
    g_autoptr(Value) reply = whole ? value_ref(value_get(recording, "reply")) : recording_answer(recording);
    append_body(out, "reply", reply);
    g_string_append_c(out, '\n');
    return text_printable(out->str, out->len);
}

struct value *export_prompt(const struct value *recording)
{
    g_autoptr(Value) request = recording_request(recording);
    const struct value *messages = value_get(request, "messages");
    const struct value *content = value_get(value_at(messages, value_count(messages) - 1), "content");
    const struct value *prompt = content ? content : value_get(request, "prompt");

    return json_as_text(prompt ? prompt : request);
}

struct value *export_answer(const struct value *recording)
{
    const struct value *body = value_get(recording, "reply");
    g_autoptr(Value) response =
        protocol_decode(value_get_string(recording, "content_type"), value_string(body), value_string_length(body));
    g_autoptr(Value) text = protocol_text(response);

    return value_ref(value_string_length(text) ? text : body);
}
