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

static void append_excerpt(GString *out, const char *label, const struct value *text, size_t start)
{
    g_autofree char *line =
        text ? text_one_line(value_string(text) + start, value_string_length(text) - start, EXCERPT_COLUMNS) : NULL;

    g_string_append_printf(out, "\n    %-10s%s%s", label, start ? "…" : "", line ? line : "(absent)");
}

/* Where an excerpt starts that shows the first difference of two texts. */
static size_t excerpt_start(const struct value *a, const struct value *b)
{
    size_t shortest = MIN(value_string_length(a), value_string_length(b));
    size_t same = 0;

    while (same < shortest && value_string(a)[same] == value_string(b)[same])
        same++;
    size_t start = same > 2 * LEAD_BYTES ? same - LEAD_BYTES : 0;
    while (start && (value_string(a)[start] & 0xC0) == 0x80)
        start--;
    return start;
}

static struct value *shown(const struct value *item)
{
    g_autofree char *text = item ? json_print(item, JSON_COMPACT) : NULL;

    return text ? value_new_string(text) : NULL;
}

static void note_difference(struct comparison *comparison, const char *place, const struct value *recorded,
                            const struct value *sent)
{
    if (++comparison->count > DIFFERENCES_MAX)
        return;
    g_autoptr(Value) before = shown(recorded);
    g_autoptr(Value) now = shown(sent);
    g_autofree char *name = text_one_line(place, strlen(place), EXCERPT_COLUMNS);
    size_t start = excerpt_start(before, now);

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
    if (comparison->count == count && !value_equal(before, now)) {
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
    } else if (!value_equal(recorded, sent)) {
        note_difference(comparison, comparison->path->len ? comparison->path->str : "the body", recorded, sent);
    }
}

static void compare_field(struct comparison *comparison, const char *place, const char *member,
                          const struct value *nearest, const struct value *wanted)
{
    if (!value_equal(value_get(nearest, member), value_get(wanted, member)))
        note_difference(comparison, place, value_get(nearest, member), value_get(wanted, member));
}

static void append_differences(GString *message, const struct value *nearest, const struct value *wanted)
{
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GString) places = g_string_new(NULL);
    g_autoptr(GString) details = g_string_new(NULL);
    struct comparison comparison = {path, places, details, 0};
    g_autoptr(Value) recorded = recording_request(nearest);
    g_autoptr(Value) sent = recording_request(wanted);

    compare_field(&comparison, "the method", "method", nearest, wanted);
    compare_field(&comparison, "the URL", "path", nearest, wanted);
    compare(&comparison, recorded, sent);
    if (comparison.count == 0)
        g_string_append(message, "the nearest one has the same body, but had other headers");
    else
        g_string_append_printf(message, "it differs from the nearest one in %s%s%s", places->str,
                               comparison.count > DIFFERENCES_MAX ? " and more" : "", details->str);
}

static void append_count(GString *message, const struct value *nearest, const struct value *wanted)
{
    const char *member =
        recording_integer(nearest, "repeat") == recording_integer(wanted, "repeat") ? "occurrence" : "repeat";

    g_string_append_printf(message, "the same request was recorded, but not its %s number %" G_GINT64_FORMAT, member,
                           recording_integer(wanted, member) + 1);
}

static void append_absence(GString *message, struct cassette *cassette, const struct value *wanted)
{
    const struct value *request = value_get(wanted, "request");
    g_autofree char *line = text_one_line(value_string(request), value_string_length(request), REQUEST_COLUMNS);

    if (cassette && cassette_exists(cassette))
        g_string_append(message, "the cassette holds none");
    else
        g_string_append(message, "there is no cassette");
    g_string_append_printf(message, "\n  sent: %s", line);
}

char *miss_describe(struct cassette *cassette, const struct value *wanted, const char *record_command)
{
    GString *message = g_string_new(NULL);
    g_autoptr(Value) nearest = cassette ? cassette_nearest(cassette, wanted) : NULL;

    g_string_printf(message, "no recording of %s %s: ", value_get_string(wanted, "method"),
                    value_get_string(wanted, "path"));
    if (!nearest)
        append_absence(message, cassette, wanted);
    else if (value_equal(value_get(nearest, "key"), value_get(wanted, "key")))
        append_count(message, nearest, wanted);
    else
        append_differences(message, nearest, wanted);
    if (cassette)
        g_string_append_printf(message, "\n  cassette: %s", cassette_path(cassette));
    if (record_command)
        g_string_append_printf(message, "\n  hint: record it with: %s", record_command);
    return g_string_free(message, false);
}
