#include "runner/gateway/inventory.h"

#include "core/folders.h"
#include "core/text.h"
#include "runner/gateway/export.h"
#include "runner/gateway/recording.h"

#include <errno.h>
#include <string.h>

#define DEFAULT_FOLDER "fixtures/cassettes"

struct cassette *inventory_open(const char *path, bool writable, GError **error)
{
    g_autoptr(Cassette) cassette = cassette_open(path, writable, error);

    if (cassette && !cassette_exists(cassette)) {
        fail(error, "cannot read the cassette %s: %s", path, g_strerror(ENOENT));
        return NULL;
    }
    return g_steal_pointer(&cassette);
}

struct value *inventory_read(const char *path, GError **error)
{
    g_autoptr(Cassette) cassette = inventory_open(path, false, error);

    return cassette ? cassette_read_all(cassette, error) : NULL;
}

/* Links to folders are not followed. */
static void search_folder(const char *path, struct value *found)
{
    g_autoptr(Value) children = folders_list(path, NULL);

    VALUE_EACH (item, children) {
        const char *name = value_key_at(children, item_index);
        g_autofree char *child = g_build_filename(path, name, NULL);
        if (g_str_has_suffix(name, ".sqlite"))
            value_set(found, child, NULL);
        else if (*name != '.' && !g_file_test(child, G_FILE_TEST_IS_SYMLINK))
            search_folder(child, found);
    }
}

struct value *inventory_find(char *const *paths, GError **error)
{
    g_autoptr(Value) found = value_new_map();

    if (!*paths)
        search_folder(DEFAULT_FOLDER, found);
    for (char *const *path = paths; *path; path++) {
        if (g_file_test(*path, G_FILE_TEST_IS_DIR))
            search_folder(*path, found);
        else
            value_set(found, *path, NULL);
    }
    if (value_count(found) == 0) {
        fail(error, "there is no cassette in %s", *paths ? *paths : DEFAULT_FOLDER);
        return NULL;
    }
    value_sort_keys(found);
    return g_steal_pointer(&found);
}

static struct value *describe_build(const struct value *recordings)
{
    const struct value *first = value_at(recordings, 0);
    const struct value *last = first;

    VALUE_EACH (recording, recordings) {
        gint64 time = recording_integer(recording, "recorded");
        first = time < recording_integer(first, "recorded") ? recording : first;
        last = time > recording_integer(last, "recorded") ? recording : last;
    }
    g_autofree char *from = recording_date(first);
    g_autofree char *to = recording_date(last);
    struct value *build = value_pick(last, (const char *[]){"model", "digest", "server", NULL});

    value_set_number(build, "count", value_count(recordings));
    value_set_string(build, "from", from);
    value_set_string(build, "to", to);
    return build;
}

bool inventory_builds(struct value *cassettes, GError **error)
{
    for (size_t i = 0; i < value_count(cassettes); i++) {
        g_autoptr(Value) recordings = inventory_read(value_key_at(cassettes, i), error);
        g_autoptr(Value) groups = value_new_map();

        if (!recordings)
            return false;
        VALUE_EACH (recording, recordings) {
            g_autofree char *name =
                g_strjoin(" ", value_get_string(recording, "model"), value_get_string(recording, "digest"),
                          value_get_string(recording, "server"), NULL);
            value_append(value_ensure(groups, name, VALUE_LIST), recording);
        }
        value_sort_keys(groups);
        struct value *builds = value_set_take(cassettes, value_key_at(cassettes, i), value_new_list());
        VALUE_EACH (group, groups)
            value_append_take(builds, describe_build(group));
    }
    return true;
}

struct value *inventory_index(const struct value *recordings)
{
    struct value *index = value_new_list();

    VALUE_EACH (recording, recordings) {
        g_autofree char *label = export_label(recording);
        struct value *row = value_append_take(index, value_new_list());

        value_append_take(row, value_new_string(label));
        value_append_take(row, export_prompt(recording));
        value_append_take(row, export_answer(recording));
    }
    return index;
}

static bool member_holds(const struct value *recording, const char *member, const char *text)
{
    const struct value *bytes = value_get(recording, member);

    return text_find(value_string(bytes), value_string_length(bytes), text, strlen(text));
}

size_t inventory_export(const struct value *recordings, const char *text, FILE *out)
{
    size_t count = 0;

    VALUE_EACH (recording, recordings) {
        g_autofree char *label = export_label(recording);
        if (!text || g_str_has_prefix(label, text) || member_holds(recording, "request", text) ||
            member_holds(recording, "reply", text)) {
            g_autofree char *whole = export_recording(recording, text != NULL);
            fputs(whole, out);
            count++;
        }
    }
    return count;
}
