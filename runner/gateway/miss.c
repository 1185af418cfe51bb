#include "runner/gateway/miss.h"

#include "core/json.h"
#include "core/text.h"
#include "runner/gateway/recording.h"

#include <string.h>

enum { DIFFERENCES_MAX = 3, LEAD_BYTES = 30, EXCERPT_COLUMNS = 80, REQUEST_COLUMNS = 200 };

struct comparison {
    GString *path;    /* of the values being compared */
    GString *places;  /* where they differed, for the first line */
    GString *details; /* and how */
    size_t count;
};

static void append_excerpt(GString *out, const char *label, const char *text, size_t start)
{
    g_autofree char *line = text ? text_one_line(text + start, strlen(text + start), EXCERPT_COLUMNS) : NULL;

    g_string_append_printf(out, "\n    %-10s%s%s", label, start ? "…" : "", line ? line : "(absent)");
}

/* Where an excerpt starts that shows the first difference of two texts. */
static size_t excerpt_start(const char *a, const char *b)
{
    size_t same = 0;

    while (a[same] && a[same] == b[same])
        same++;
    return same > 2 * LEAD_BYTES ? g_utf8_find_prev_char(a, a + same - LEAD_BYTES + 1) - a : 0;
}

static void note_difference(struct comparison *comparison, const char *place, const struct value *recorded,
                            const struct value *sent)
{
    if (value_equal(recorded, sent) || ++comparison->count > DIFFERENCES_MAX)
        return;
    g_autofree char *before = recorded ? json_print(recorded, JSON_COMPACT) : NULL;
    g_autofree char *now = sent ? json_print(sent, JSON_COMPACT) : NULL;
    g_autofree char *name = text_one_line(place, strlen(place), EXCERPT_COLUMNS);
    size_t start = before && now ? excerpt_start(before, now) : 0;

    g_string_append_printf(comparison->places, "%s%s", comparison->count > 1 ? ", " : "", name);
    g_string_append_printf(comparison->details, "\n  %s", name);
    append_excerpt(comparison->details, "recorded:", before, start);
    append_excerpt(comparison->details, "sent:", now, start);
}

static void compare(struct comparison *comparison, const struct value *recorded, const struct value *sent);

static void compare_member(struct comparison *comparison, const struct value *recorded, const struct value *sent,
                           const char *key, size_t index)
{
    size_t length = comparison->path->len;

    if (key) {
        g_string_append_printf(comparison->path, "%s%s", length ? "." : "", key);
        compare(comparison, value_get(recorded, key), value_get(sent, key));
    } else {
        g_string_append_printf(comparison->path, "[%zu]", index);
        compare(comparison, value_at(recorded, index), value_at(sent, index));
    }
    g_string_truncate(comparison->path, length);
}

static void compare_maps(struct comparison *comparison, const struct value *recorded, const struct value *sent)
{
    size_t count = comparison->count;

    for (size_t i = 0; i < value_count(sent); i++)
        compare_member(comparison, recorded, sent, value_key_at(sent, i), 0);
    for (size_t i = 0; i < value_count(recorded); i++)
        if (!value_get(sent, value_key_at(recorded, i)))
            compare_member(comparison, recorded, sent, value_key_at(recorded, i), 0);

    g_autoptr(Value) before = value_keys(recorded);
    g_autoptr(Value) now = value_keys(sent);
    if (comparison->count == count) {
        g_autofree char *place = g_strconcat("the order of ", comparison->path->str, NULL);
        note_difference(comparison, place, before, now);
    }
}

static void compare(struct comparison *comparison, const struct value *recorded, const struct value *sent)
{
    if (comparison->count > DIFFERENCES_MAX)
        return;
    if (value_is(recorded, VALUE_MAP) && value_is(sent, VALUE_MAP)) {
        compare_maps(comparison, recorded, sent);
    } else if (value_is(recorded, VALUE_LIST) && value_is(sent, VALUE_LIST)) {
        for (size_t i = 0; i < MAX(value_count(recorded), value_count(sent)); i++)
            compare_member(comparison, recorded, sent, NULL, i);
    } else {
        note_difference(comparison, comparison->path->len ? comparison->path->str : "the body", recorded, sent);
    }
}

static void append_differences(GString *message, const struct value *nearest, const struct value *wanted)
{
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GString) places = g_string_new(NULL);
    g_autoptr(GString) details = g_string_new(NULL);
    struct comparison comparison = {path, places, details, 0};
    g_autoptr(Value) recorded = recording_request(nearest);
    g_autoptr(Value) sent = recording_request(wanted);

    note_difference(&comparison, "the method", value_get(nearest, "method"), value_get(wanted, "method"));
    note_difference(&comparison, "the URL", value_get(nearest, "path"), value_get(wanted, "path"));
    compare(&comparison, recorded, sent);
    if (comparison.count == 0)
        g_string_append(message, "the nearest one has the same body, but had other headers");
    else
        g_string_append_printf(message, "it differs from the nearest one in %s%s%s", places->str,
                               comparison.count > DIFFERENCES_MAX ? " and more" : "", details->str);
}

char *miss_describe(struct cassette *cassette, const struct value *wanted, const char *record_command)
{
    GString *message = g_string_new(NULL);
    g_autoptr(Value) nearest = cassette ? cassette_nearest(cassette, wanted) : NULL;

    g_string_printf(message, "no recording of %s %s: ", value_get_string(wanted, "method"),
                    value_get_string(wanted, "path"));
    if (!nearest) {
        const struct value *request = value_get(wanted, "request");
        g_autofree char *line = text_one_line(value_string(request), value_string_length(request), REQUEST_COLUMNS);
        g_string_append_printf(
            message, "%s\n  sent: %s",
            cassette && cassette_exists(cassette) ? "the cassette holds none" : "there is no cassette", line);
    } else if (value_equal(value_get(nearest, "key"), value_get(wanted, "key"))) {
        const char *member =
            recording_integer(nearest, "repeat") == recording_integer(wanted, "repeat") ? "occurrence" : "repeat";
        g_string_append_printf(message, "the same request was recorded, but not its %s number %" G_GINT64_FORMAT,
                               member, recording_integer(wanted, member) + 1);
    } else {
        append_differences(message, nearest, wanted);
    }
    if (cassette)
        g_string_append_printf(message, "\n  cassette: %s", cassette_path(cassette));
    if (record_command)
        g_string_append_printf(message, "\n  hint: record it with: %s", record_command);
    return g_string_free(message, false);
}
