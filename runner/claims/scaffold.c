#include "runner/claims/scaffold.h"

#include "core/file.h"
#include "core/folders.h"
#include "core/json.h"
#include "runner/claims/baseline.h"
#include "runner/claims/fixture_set.h"
#include "runner/document/document.h"

#include <errno.h>
#include <string.h>

#define SCHEMA "fixture.schema.json"

enum { ENTRY_NUMBER_MAX = 999999 };

static const char fixture_template[] =
    "# yaml-language-server: $schema=" SCHEMA "\n"
    "entry: %s\n"
    "description: %s\n"
    "providers: [mellea:ollama]\n"
    "tests:\n"
    "  # One claim for each statement of the entry. This one fails until its probe is written.\n"
    "  - id: first-statement\n"
    "    description: What the entry says that mellea does\n"
    "    # quirk: true       # the trap itself, as opposed to its workaround\n"
    "    # says: a few words # from the place where the document says it\n"
    "    replies: [The model's answer.]\n"
    "    probe: |\n"
    "      raise NotImplementedError(\"write this probe\")\n"
    "      m.instruct(\"Say something.\")\n"
    "    assert:\n"
    "      - {type: equals, value: What the probe's last expression should be}\n";

struct copy {
    const struct fixture_set *shipped;
    const char *folder;
    struct scaffold_counts *counts;
};

static bool is_taken(const char *path)
{
    return g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK);
}

static bool create(const char *path, const GString *bytes, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);

    if (g_mkdir_with_parents(folder, 0777) != 0)
        return fail(error, "cannot make the folder %s: %s", folder, g_strerror(errno));
    return file_replace(path, bytes->str, bytes->len, error);
}

static bool place(const struct copy *copy, const char *name, const GString *bytes, GError **error)
{
    g_autofree char *path = g_build_filename(copy->folder, name, NULL);

    if (!is_taken(path)) {
        copy->counts->written++;
        return create(path, bytes, error);
    }
    g_autoptr(GString) present = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? file_read(path, NULL) : NULL;
    if (present && g_string_equal(present, bytes))
        copy->counts->same++;
    else
        g_ptr_array_add(copy->counts->differing, g_steal_pointer(&path));
    return true;
}

/* Copies a file or a folder of the shipped home, if it is there. */
static bool copy_shipped(const struct copy *copy, const char *name, GError **error)
{
    g_autofree char *source = fixture_set_file(copy->shipped, name);

    if (g_file_test(source, G_FILE_TEST_IS_REGULAR)) {
        g_autoptr(GString) bytes = file_read(source, error);
        return bytes && place(copy, name, bytes, error);
    }
    g_autoptr(Value) children = folders_list(source, NULL);
    VALUE_EACH (child, children) {
        g_autofree char *inner = g_build_filename(name, value_key_at(children, child_index), NULL);

        if (!copy_shipped(copy, inner, error))
            return false;
    }
    return true;
}

/* A fixture of the user's own under that name does not get our outcomes. */
static bool copy_fixture(const struct copy *copy, const struct fixture *fixture, struct value *copied, GError **error)
{
    struct scaffold_counts before = *copy->counts;

    if (!copy_shipped(copy, fixture->name, error))
        return false;
    if (copy->counts->written == before.written && copy->counts->same == before.same)
        return true;
    copy->counts->fixtures += copy->counts->written - before.written;
    value_set_bool(copied, fixture->entry, true);
    return true;
}

/* What mellea does is the same for everyone. Our review and our model are not theirs. */
static struct value *outcomes_of_mellea(const struct value *entry)
{
    struct value *kept = value_pick(entry, KEYS("fixture"));
    struct value *claims = value_ensure(kept, "claims", VALUE_MAP);
    const struct value *all = value_get(entry, "claims");

    VALUE_EACH (claim, all)
        if (!value_get(claim, "model"))
            value_set(claims, value_key_at(all, claim_index), claim);
    return kept;
}

/* The outcomes of a fixture that was left out would count as gone. */
static bool copy_baseline(const struct copy *copy, const struct value *copied, bool with_our_kb, GError **error)
{
    g_autofree char *path = fixture_set_file(copy->shipped, "baseline.json");
    g_autoptr(Baseline) shipped = baseline_load(path, error);
    g_autoptr(GString) text = g_string_new(NULL);

    if (!shipped || !shipped->run)
        return shipped != NULL;
    g_autoptr(Value) baseline = value_copy(shipped->json);
    const struct value *all = value_get(shipped->json, "entries");
    struct value *entries = value_set_take(baseline, "entries", value_new_map());
    VALUE_EACH (entry, all)
        if (value_get(copied, value_key_at(all, entry_index)))
            value_set_take(entries, value_key_at(all, entry_index),
                           with_our_kb ? value_ref(entry) : outcomes_of_mellea(entry));
    json_append(text, baseline, JSON_PRETTY);
    return place(copy, "baseline.json", g_string_append_c(text, '\n'), error);
}

static struct fixture_set *load_shipped(GError **error)
{
    g_autofree char *home = folders_shipped_fixtures();

    if (home)
        return fixture_set_load((const char *[]){home, NULL}, NULL, error);
    fail(error, "the shipped fixtures are not beside this program");
    fail_hint(error, "they belong in share/stilltrue/fixtures, next to the folder that holds it");
    return NULL;
}

bool scaffold_copy(const char *folder, const char *kb, bool all, struct scaffold_counts *counts, GError **error)
{
    g_autoptr(FixtureSet) shipped = load_shipped(error);
    g_autoptr(Document) document = NULL;
    g_autoptr(Value) copied = value_new_map();
    g_autoptr(GString) attributes = g_string_new("*.sqlite -text diff=stilltrue merge=stilltrue\n");
    struct copy copy = {shipped, folder, counts};

    if (!shipped || (kb && !fixture_set_load_document(shipped, kb, &document, error)))
        return false;
    for (size_t i = 0; i < shipped->fixtures->len; i++) {
        const struct fixture *fixture = shipped->fixtures->pdata[i];
        bool wanted = document ? document_find(document, fixture->entry) != NULL : all || !strchr(fixture->name, '/');

        if (wanted && !copy_fixture(&copy, fixture, copied, error))
            return false;
    }
    return copy_shipped(&copy, "samples", error) && copy_shipped(&copy, SCHEMA, error) &&
           place(&copy, "cassettes/.gitattributes", attributes, error) &&
           (!all || copy_shipped(&copy, "known-behaviours.md", error)) && copy_baseline(&copy, copied, all, error);
}

static char *quoted_title(const char *entry, const char *kb, GError **error)
{
    g_autoptr(Document) document = kb ? document_load(kb, NULL, error) : NULL;
    const struct document_entry *found = document ? document_find(document, entry) : NULL;
    g_autoptr(Value) title = value_new_string(found ? found->title : "The entry's title");

    if (document && !found)
        fail(error, "%s has no entry %s", kb, entry);
    return found || !kb ? json_print(title, JSON_COMPACT) : NULL;
}

static bool check_vacant(const char *folder, const char *entry, const char *path, GError **error)
{
    g_autoptr(FixtureSet) set = fixture_set_load((const char *[]){folder, NULL}, NULL, NULL);
    const struct fixture *present = set ? fixture_set_find(set, entry) : NULL;

    if (present)
        return fail(error, "%s already has a fixture: %s", entry, present->path);
    return !is_taken(path) || fail(error, "%s is already there, and init overwrites nothing", path);
}

static bool add_schema(const char *folder, GError **error)
{
    g_autofree char *home = folders_shipped_fixtures();
    g_autofree char *source = home ? g_build_filename(home, SCHEMA, NULL) : NULL;
    g_autofree char *path = g_build_filename(folder, SCHEMA, NULL);
    g_autoptr(GString) schema = source ? file_read(source, NULL) : NULL;

    return !schema || is_taken(path) || create(path, schema, error);
}

char *scaffold_entry(const char *folder, const char *typed, const char *kb, GError **error)
{
    guint64 number;

    if (g_ascii_strncasecmp(typed, "KB", 2) != 0 ||
        !g_ascii_string_to_unsigned(typed + 2, 10, 0, ENTRY_NUMBER_MAX, &number, NULL)) {
        fail(error, "--entry takes an entry's number, such as KB14, not '%s'", typed);
        return NULL;
    }
    g_autofree char *entry = g_strconcat("KB", typed + 2, NULL);
    g_autofree char *name = g_strdup_printf("kb_%02u.yaml", (unsigned)number);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *title = quoted_title(entry, kb, error);
    g_autoptr(GString) text = g_string_new(NULL);

    if (!title || !check_vacant(folder, entry, path, error))
        return NULL;
    g_string_printf(text, fixture_template, entry, title);
    return create(path, text, error) && add_schema(folder, error) ? g_steal_pointer(&path) : NULL;
}
