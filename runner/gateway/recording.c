#include "runner/gateway/recording.h"

#include "core/json.h"

#include <string.h>
#include <time.h>

static struct value *sort_envelope(const struct value *item)
{
    static const char *const ordered[] = {"format",       "schema",      "parameters", "properties",
                                          "input_schema", "guided_json", "arguments",  NULL};

    if (value_count(item) == 0)
        return value_ref(item);
    struct value *sorted = value_is(item, VALUE_MAP) ? value_new_map() : value_new_list();
    VALUE_EACH (member, item) {
        const char *key = value_key_at(item, member_index);
        if (!key)
            value_append_take(sorted, sort_envelope(member));
        else
            value_set_take(sorted, key, g_strv_contains(ordered, key) ? value_ref(member) : sort_envelope(member));
    }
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

static void append_field(GString *subject, const char *text)
{
    g_string_append_len(subject, text, strlen(text) + 1);
}

struct value *recording_new(const char *method, const char *path, const GString *request, const char *variant)
{
    struct value *recording = value_new_map();
    g_autoptr(GString) subject = g_string_new(NULL);

    value_set_string(recording, "method", method);
    value_set_string(recording, "path", path);
    value_set_take(recording, "request", value_new_bytes(request->str, request->len));
    g_autoptr(Value) body = recording_request(recording);
    const char *model = value_get_string(body, "model");
    value_set_string(recording, "model", model ? model : "");

    append_field(subject, method);
    append_field(subject, path);
    append_field(subject, variant ? variant : "");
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
