#include "runner/gateway/recording.h"

#include "core/json.h"
#include "core/phrase.h"
#include "runner/gateway/protocol.h"

#include <time.h>

static struct value *sort_envelope(const struct value *item)
{
    static const char *const ordered[] = {"format",       "schema",      "parameters", "properties",
                                          "input_schema", "guided_json", "arguments",  NULL};
    struct value *sorted = value_copy(item);

    VALUE_EACH (member, item)
        if (value_count(member) && !g_strv_contains(ordered, or_empty(value_key_at(item, member_index))))
            value_replace_take(sorted, member_index, sort_envelope(member));
    if (value_is(sorted, VALUE_MAP))
        value_sort_keys(sorted);
    return sorted;
}

struct value *recording_request(const struct value *recording)
{
    const struct value *bytes = value_get(recording, "request");
    g_autoptr(Value) parsed = json_parse(value_string(bytes), value_string_length(bytes), NULL);

    return value_is_container(parsed) ? sort_envelope(parsed) : value_ref(bytes);
}

/* NULL unless it has the form of Ollama's or OpenAI's replies: elsewhere an `id` may be the answer. */
static struct value *without_timing(const struct value *chunk)
{
    bool has_answer = value_get(chunk, "done") || value_get(chunk, "choices") || value_get(chunk, "embeddings");
    struct value *kept = has_answer && value_get(chunk, "model") ? value_copy(chunk) : NULL;

    for (const char *const *key = KEYS("id", "created", "created_at", "total_duration", "load_duration",
                                       "prompt_eval_duration", "eval_duration");
         *key; key++)
        value_remove(kept, *key);
    return kept;
}

struct value *recording_answer(const struct value *recording)
{
    const struct value *bytes = value_get(recording, "reply");
    const char *type = value_get_string(recording, "content_type");
    bool is_text = g_utf8_validate_len(value_string(bytes), value_string_length(bytes), NULL);
    g_autoptr(Value) decoded = is_text ? protocol_decode(type, value_string(bytes), value_string_length(bytes)) : NULL;
    struct value *answer =
        protocol_is_stream(type) && value_count(decoded) ? value_new_list() : without_timing(decoded);

    for (size_t i = 0; value_is(answer, VALUE_LIST) && i < value_count(decoded); i++)
        if (value_is(value_append_take(answer, without_timing(value_at(decoded, i))), VALUE_NULL))
            g_clear_pointer(&answer, value_unref);
    return answer ? answer : value_ref(bytes);
}

struct value *recording_new(const char *method, const char *path, const GString *request, const char *variant)
{
    struct value *recording = value_new_map();
    g_autoptr(GString) subject = g_string_new(NULL);

    value_set_string(recording, "method", method);
    value_set_string(recording, "path", path);
    value_set_take(recording, "request", value_new_bytes(request->str, request->len));
    g_autoptr(Value) body = recording_request(recording);
    value_set_string(recording, "model", text_of(body, "model"));
    value_set_string(recording, "digest", "");
    value_set_string(recording, "server", "");

    g_string_printf(subject, "%s%c%s%c%s%c", method, 0, path, 0, or_empty(variant), 0);
    if (value_is(body, VALUE_STRING))
        g_string_append_len(subject, request->str, request->len);
    else
        json_append(subject, body, JSON_COMPACT);
    g_autofree char *key = g_compute_checksum_for_data(G_CHECKSUM_SHA256, (const guchar *)subject->str, subject->len);
    value_set_string(recording, "key", key);
    return recording;
}

gint64 recording_integer(const struct value *recording, const char *member)
{
    return (gint64)value_get_number(recording, member, 0);
}

char *recording_id(const struct value *recording)
{
    return g_strdup_printf("%s.%" G_GINT64_FORMAT ".%" G_GINT64_FORMAT, value_get_string(recording, "key"),
                           recording_integer(recording, "repeat"), recording_integer(recording, "occurrence"));
}

char *recording_date(const struct value *recording)
{
    time_t seconds = recording_integer(recording, "recorded");
    struct tm day = {0};

    gmtime_r(&seconds, &day);
    return g_strdup_printf("%04d-%02d-%02d", day.tm_year + 1900, day.tm_mon + 1, day.tm_mday);
}

bool recording_is_served(const struct value *recording)
{
    return *value_get_string(recording, "path") == '/';
}
