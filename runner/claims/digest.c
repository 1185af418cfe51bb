#include "runner/claims/digest.h"

#include "core/file.h"
#include "core/folders.h"
#include "core/json.h"
#include "core/script_source.h"
#include "core/text.h"

#include <stdlib.h>
#include <string.h>

/* What is read once for a whole set. Paths are real ones. */
struct reader {
    struct value *skipped; /* by path: what runs write, which would never stay as it was accepted */
    struct value *folders; /* by path: the first word of a name, to {name: path} */
    struct value *files;   /* by `folder` and path: {digest, names: the paths that it names} */
    const char *folder;    /* of the fixture in hand, where its probes look for modules */
};

static char *real_path(const char *name, const char *folder)
{
    g_autofree char *path = g_canonicalize_filename(name, folder);
    char *real = realpath(path, NULL);

    return real ? real : g_steal_pointer(&path);
}

char *digest_file(const char *path)
{
    g_autoptr(GString) bytes = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? file_read(path, NULL) : NULL;

    if (!bytes)
        return g_strdup("");
    g_autoptr(GString) text = file_decode_take(g_string_new_len(bytes->str, bytes->len), path, NULL);
    return text ? text_digest(text->str, text->len) : text_digest(bytes->str, bytes->len);
}

static bool is_in_word(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte & 0x80;
}

/* Moves `*text` past its next word. NULL if there is none. */
static char *next_word(const char **text)
{
    while (**text && !is_in_word(**text))
        ++*text;
    const char *start = *text;
    while (is_in_word(**text))
        ++*text;
    return *start ? g_strndup(start, *text - start) : NULL;
}

static const struct value *list_folder(struct reader *reader, const char *folder)
{
    if (value_get(reader->folders, folder))
        return value_get(reader->folders, folder);
    struct value *by_word = value_ensure(reader->folders, folder, VALUE_MAP);
    g_autoptr(Value) children = folders_list(folder, NULL);

    VALUE_EACH (child, children) {
        const char *name = value_key_at(children, child_index);
        g_autofree char *word = next_word(&(const char *){name});
        g_autofree char *path = real_path(name, folder);

        if (word && *name != '.' && !value_get(reader->skipped, path))
            value_set_string(value_ensure(by_word, word, VALUE_MAP), name, path);
    }
    return by_word;
}

static bool is_script(const char *path)
{
    g_autoptr(Value) request = script_source_file(path);

    return request;
}

/* Adds to `found` each file in or below `folder` whose path the text spells out, in any syntax; a script's needs no
 * extension. Taking too many costs an --accept, and parsing the imports would miss those that are computed. */
static void find_named(struct reader *reader, const char *text, const char *folder, struct value *visited,
                       struct value *found)
{
    if (value_get(visited, folder))
        return;
    const struct value *by_word = list_folder(reader, folder);

    value_set_bool(visited, folder, true);
    VALUE_EACH (package, value_get(by_word, "__init__"))
        value_set_bool(found, value_string(package), true);
    if (value_get(value_get(by_word, "index"), "index.js"))
        value_set_bool(found, value_get_string(value_get(by_word, "index"), "index.js"), true);
    for (char *word, *rest = (char *)text; value_count(by_word) && (word = next_word((const char **)&rest));
         g_free(word)) {
        const struct value *children = value_get(by_word, word);

        VALUE_EACH (child, children) {
            const char *name = value_key_at(children, child_index);
            const char *path = value_string(child);
            g_autofree char *stem = is_script(name) ? g_strndup(name, strrchr(name, '.') - name) : g_strdup(name);

            if (value_get(found, path) || value_get(visited, path) || !strstr(text, stem))
                continue;
            if (g_file_test(path, G_FILE_TEST_IS_DIR))
                find_named(reader, text, path, visited, found);
            else
                value_set_bool(found, path, true);
        }
    }
}

static void scan_text(struct reader *reader, const char *text, const char *folder, struct value *found)
{
    g_autoptr(Value) visited = value_new_map();

    find_named(reader, text, folder, visited, found);
    find_named(reader, text, reader->folder, visited, found);
    if (strstr(text, "../") || strstr(text, "from ..")) {
        g_autofree char *parent = g_path_get_dirname(folder);
        find_named(reader, text, parent, visited, found);
    }
}

static void add_reference(const char *reference, const char *folder, struct value *found)
{
    g_autoptr(Value) script = script_source_file(reference);
    const char *name = reference + (g_str_has_prefix(reference, "file://") ? strlen("file://") : 0);
    g_autofree char *path = real_path(script ? value_get_string(script, "file") : name, folder);

    value_set_bool(found, path, true);
}

static void scan_value(struct reader *reader, const struct value *item, struct value *found)
{
    const char *text = value_string(item);

    if (text && g_str_has_prefix(text, "file://"))
        add_reference(text, reader->folder, found);
    else if (text)
        scan_text(reader, text, reader->folder, found);
    VALUE_EACH (part, item)
        scan_value(reader, part, found);
}

static const struct value *read_file(struct reader *reader, const char *path)
{
    g_autofree char *key = g_strconcat(reader->folder, "\n", path, NULL);

    if (value_get(reader->files, key))
        return value_get(reader->files, key);
    struct value *file = value_ensure(reader->files, key, VALUE_MAP);
    g_autofree char *digest = digest_file(path);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GString) code = *digest && is_script(path) ? file_read(path, NULL) : NULL;

    value_set_string(file, "digest", digest);
    if (code)
        scan_text(reader, code->str, folder, value_ensure(file, "names", VALUE_MAP));
    return file;
}

/* `found` may hold files already, and grows as it is read. Its order comes from the texts and the files' names. */
static char *digest_keys(struct reader *reader, const struct value *map, struct value *found)
{
    g_autoptr(Value) counted = value_new_map();
    g_autoptr(GString) text = g_string_new(NULL);

    VALUE_EACH (member, map) {
        const char *key = value_key_at(map, member_index);
        if (!g_str_equal(key, "description") && !g_str_has_prefix(key, "x-"))
            value_set(counted, key, member);
    }
    value_sort_keys(counted);
    json_append(text, counted, JSON_COMPACT);
    scan_value(reader, counted, found);
    for (size_t i = 0; i < value_count(found); i++) {
        const struct value *file = read_file(reader, value_key_at(found, i));

        g_string_append_printf(text, "\n%s", value_get_string(file, "digest"));
        value_merge(found, value_get(file, "names"));
    }
    return text_digest(text->str, text->len);
}

static bool uses_plugin(const struct value *assertions, const struct assertion_table *built_in)
{
    VALUE_EACH (assertion, assertions) {
        const char *type = value_get_string(assertion, "type");
        const char *name = type && g_str_has_prefix(type, "not-") ? type + strlen("not-") : type;

        if (value_get(assertion, "assert") ? uses_plugin(value_get(assertion, "assert"), built_in)
                                           : name && !assertion_table_find(built_in, name, (struct place){}, NULL))
            return true;
    }
    return false;
}

static void digest_fixture(struct reader *reader, struct fixture *fixture, const struct assertion_table *built_in,
                           const struct value *plugins)
{
    g_autoptr(Value) shared = value_copy(fixture->source);
    g_autoptr(Value) by_key = value_new_map();
    g_autoptr(Value) shared_files = value_new_map();
    g_autofree char *beside = g_path_get_dirname(fixture->path);
    g_autofree char *folder = real_path(beside, NULL);

    reader->folder = folder;
    value_remove(shared, "tests");
    value_remove(shared, "defaultTest");
    VALUE_EACH (plugin, value_get(shared, "plugins"))
        add_reference(value_string(plugin), folder, shared_files);
    g_autofree char *shared_digest = digest_keys(reader, shared, shared_files);

    for (size_t i = 0; i < fixture->claims->len; i++) {
        struct claim *claim = &g_array_index(fixture->claims, struct claim, i);
        g_autoptr(Value) files = value_new_map();

        if (value_get_string(claim->test, "samples"))
            add_reference(value_get_string(claim->test, "samples"), folder, files);
        if (value_count(plugins) && uses_plugin(value_get(claim->test, "assert"), built_in))
            value_merge(files, plugins);
        g_autofree char *own = digest_keys(reader, claim->test, files);
        g_autofree char *both = g_strconcat(shared_digest, own, NULL);
        g_autofree char *digest = text_digest(both, strlen(both));

        g_strlcpy(claim->digest, digest, sizeof claim->digest);
        value_set_string(by_key, claim->key, digest);
    }
    value_sort_keys(by_key);
    g_autofree char *all = json_print(by_key, JSON_COMPACT);
    g_autofree char *digest = text_digest(all, strlen(all));
    g_strlcpy(fixture->digest, digest, sizeof fixture->digest);
}

static void add_path(struct value *paths, const char *name, const char *folder)
{
    g_autofree char *path = real_path(name, folder);

    value_set_bool(paths, path, true);
}

void digest_fixtures(struct fixture_set *set, const char *const *plugins)
{
    g_autoptr(Value) skipped = value_new_map();
    g_autoptr(Value) folders = value_new_map();
    g_autoptr(Value) files = value_new_map();
    g_autoptr(Value) plugin_paths = value_new_map();
    g_autoptr(AssertionTable) built_in = plugins ? assertion_table_new() : NULL;
    g_autofree char *home = real_path(set->home, NULL);
    struct reader reader = {skipped, folders, files, NULL};

    for (; plugins && *plugins; plugins++)
        add_path(plugin_paths, *plugins, NULL);
    for (const char *const *name = KEYS("baseline.json", "known-behaviours.md", "cassettes"); *name; name++)
        add_path(skipped, *name, home);
    for (size_t i = 0; i < set->fixtures->len; i++)
        digest_fixture(&reader, set->fixtures->pdata[i], built_in, plugin_paths);
}
