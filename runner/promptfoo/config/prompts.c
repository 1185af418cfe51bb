#include "runner/promptfoo/config/prompts.h"

#include "core/csv.h"
#include "core/file.h"
#include "core/json.h"
#include "core/yaml.h"
#include "runner/promptfoo/config/source.h"
#include "runner/promptfoo/template/coerce.h"

#include <string.h>

#define TEXT_EXTENSIONS ".txt .md .j2 .json .jsonl .yaml .yml .csv"

/* One item of `prompts`, while its files are read. */
struct entry {
    struct value *prompts;
    const struct value *written;
    const char *label; /* or NULL */
    const char *name;  /* of the file being read, as the config would write it */
    struct place place;
};

static struct value *add_prompt(const struct entry *entry, const char *text, size_t length, const char *label)
{
    struct value *prompt = value_append_take(entry->prompts, value_new_map());

    value_set_take(prompt, "raw", value_set_place(value_new_bytes(text, length), entry->place));
    value_set_string(prompt, "label", label);
    if (value_get(entry->written, "id"))
        value_set(prompt, "id", value_get(entry->written, "id"));
    if (value_get(entry->written, "config"))
        value_set(prompt, "config", value_get(entry->written, "config"));
    return prompt;
}

static void add_whole_file(const struct entry *entry, const char *text, size_t length, bool abridges)
{
    enum { ABRIDGED_LENGTH = 50 };
    g_autoptr(Value) whole = value_new_bytes(text, length);
    g_autoptr(Value) shown = abridges ? coerce_substring(whole, 0, ABRIDGED_LENGTH) : value_ref(whole);
    g_autofree char *label = g_strconcat(entry->name, ": ", value_string(shown), abridges ? "..." : "", NULL);

    add_prompt(entry, text, length, entry->label ? entry->label : label);
}

static void add_piece(const struct entry *entry, const char *start, const char *end)
{
    g_autoptr(Value) text = coerce_trim(start, end - start);
    g_autofree char *label = g_strconcat(entry->label ? entry->label : "", entry->label ? ": " : "", entry->name, ": ",
                                         value_string(text), NULL);

    if (value_string_length(text))
        add_prompt(entry, value_string(text), value_string_length(text), label);
}

/* Splits at each line that holds only the separator, or at every line if that is NULL. */
static void add_pieces(struct entry entry, const GString *text, const char *separator)
{
    const char *end = text->str + text->len;
    const char *start = text->str;
    unsigned number = 1;

    for (const char *line = start; line < end; number++) {
        const char *newline = memchr(line, '\n', end - line);
        const char *next = newline ? newline + 1 : end;
        g_autoptr(Value) trimmed = coerce_trim(line, next - line);

        if (!separator || value_string_is(trimmed, separator)) {
            add_piece(&entry, start, separator ? line : next);
            start = next;
            entry.place.line = number + 1;
        }
        line = next;
    }
    add_piece(&entry, start, end);
}

static void add_numbered(const struct entry *entry, size_t number, const char *text, const char *label)
{
    g_autofree char *numbered = g_strdup_printf("Prompt %zu - %s", number, text);

    if (*text)
        add_prompt(entry, text, strlen(text), label && *label ? label : entry->label ? entry->label : numbered);
}

/* A file whose first line has no comma holds a prompt on each line, perhaps under the heading "prompt". */
static bool add_table(const struct entry *entry, const char *path, const GString *text, GError **error)
{
    if (!memchr(text->str, ',', strcspn(text->str, "\n"))) {
        g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
        size_t first = lines[0] && g_ascii_strcasecmp(g_strstrip(lines[0]), "prompt") == 0;
        for (size_t i = first; lines[i]; i++)
            add_numbered(entry, i + 1 - first, g_strstrip(lines[i]), NULL);
        return true;
    }
    g_autoptr(Value) rows = csv_load(path, error);

    VALUE_EACH (row, rows) {
        if (!value_get(row, "prompt"))
            return fail_at(error, entry->place, "a table of prompts needs a column named 'prompt'");
        add_numbered(entry, row_index + 1, value_get_string(row, "prompt"), value_get_string(row, "label"));
    }
    return rows != NULL;
}

/* In chat messages, a text such as file://system.md stands for that file. */
static struct value *include_file(const struct value *text, void *folder, GError **error)
{
    if (!source_reference(text) || template_has_tags(text))
        return value_ref(text);
    g_autoptr(Value) paths = source_glob(folder, source_reference(text), value_place(text), error);
    const char *path = value_string(value_at(paths, 0));

    if (path && source_has_extension(path, ".json .yaml .yml"))
        return source_load(path, value_place(text), error);
    g_autoptr(GString) contents = path ? file_read_text(path, error) : NULL;
    return contents ? value_new_bytes(contents->str, contents->len) : NULL;
}

/* A file that parses only once it is rendered stays text. */
static bool add_structure(struct config *config, const struct entry *entry, const GString *text, bool is_json,
                          GError **error)
{
    g_autoptr(Value) parsed =
        is_json ? json_parse(text->str, text->len, NULL) : yaml_parse(text->str, text->len, entry->place.file, NULL);
    g_autoptr(Value) whole = parsed ? value_map_texts(parsed, include_file, config->folder, error) : NULL;
    g_autofree char *json = whole ? coerce_json(whole, JSON_COMPACT) : NULL;

    if (parsed && !whole)
        return false;
    add_whole_file(entry, json ? json : text->str, json ? strlen(json) : text->len, false);
    return true;
}

static bool add_text_file(struct config *config, const struct entry *entry, const char *path, GError **error)
{
    const char *separator = g_getenv("PROMPTFOO_PROMPT_SEPARATOR");
    g_autoptr(GString) text = file_read_text(path, error);

    if (!text)
        return false;
    if (source_has_extension(path, ".csv"))
        return add_table(entry, path, text, error);
    if (source_has_extension(path, ".json .yaml .yml"))
        return add_structure(config, entry, text, source_has_extension(path, ".json"), error);
    if (source_has_extension(path, ".txt"))
        add_pieces(*entry, text, separator && *separator ? separator : "---");
    else if (source_has_extension(path, ".jsonl"))
        add_pieces(*entry, text, NULL);
    else
        add_whole_file(entry, text->str, text->len, true);
    return true;
}

/* A Python file with no function named is a program: it gets the context as its argument and prints the prompt. */
static struct value *program_request(const char *path)
{
    g_autoptr(GString) body = g_string_new("import json, subprocess, sys\ncommand = [sys.executable, ");
    struct value *request = value_new_map();

    json_append_string(body, path, strlen(path));
    g_string_append(body, ", json.dumps(context, ensure_ascii=False, separators=(',', ':'))]\n"
                          "return subprocess.check_output(command, encoding='utf-8').rstrip()\n");
    value_set_string(request, "language", "python");
    value_set_string(request, "body", body->str);
    value_append_take(value_ensure(request, "parameters", VALUE_LIST), value_new_string("context"));
    return request;
}

static bool add_script(const struct entry *entry, const struct value *reference, GError **error)
{
    g_autoptr(Value) request = source_script(reference, NULL, NULL, error);
    const char *path = value_get_string(request, "file");
    g_autoptr(GString) code = path ? file_read(path, error) : NULL;

    if (!code)
        return false;
    struct value *prompt = add_prompt(entry, code->str, code->len, entry->label ? entry->label : entry->name);
    bool is_program = value_get_is(request, "language", "python") && !value_get(request, "function");
    value_set_take(prompt, "function", is_program ? program_request(path) : value_ref(request));
    return true;
}

static bool add_files(struct config *config, struct entry entry, const struct value *reference, GError **error)
{
    bool is_glob = strpbrk(source_path(reference), "*?[{");

    entry.name = source_path(reference);
    if (!is_glob && source_is_script(reference))
        return add_script(&entry, reference, error);
    g_autoptr(Value) paths = source_files(reference, error);

    VALUE_EACH (item, paths) {
        const char *path = value_string(item);
        size_t before = value_count(entry.prompts);

        entry.name = is_glob ? path : entry.name;
        entry.place = (struct place){g_intern_string(path), 1, 0};
        if (source_has_extension(path, ".sh .bash .exe .bat .cmd .ps1 .rb .pl"))
            return fail_at(error, value_place(reference), "prompts from executables are not supported");
        if (!(source_is_script(item) ? add_script(&entry, item, error) : add_text_file(config, &entry, path, error)))
            return false;
        if (value_count(entry.prompts) == before)
            return fail_at(error, value_place(reference), "%s holds no prompt", path);
    }
    return paths != NULL;
}

/* Without file://, a text is a path if it is one word with a prompt file's extension, or if there is such a file. */
static bool names_file(const struct value *text)
{
    const char *written = value_string(text);

    if (source_reference(text))
        return true;
    if (strchr(written, '\n') || template_has_tags(text) || strstr(written, "://"))
        return false;
    if (!strchr(written, ' ') && (source_has_extension(written, TEXT_EXTENSIONS) || source_is_script(text)))
        return true;
    g_autofree char *path = file_beside(value_place(text).file, written);
    return strpbrk(written, "./") && g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static bool check_text(const struct value *text, GError **error)
{
    static const char *const elsewhere[] = {"exec:", "langfuse://", "portkey://", "helicone://"};

    if (!value_check_kind(text, VALUE_STRING, "a prompt", error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(elsewhere); i++)
        if (g_str_has_prefix(value_string(text), elsewhere[i]))
            return fail_at(error, value_place(text), "prompts from '%s' are not supported", elsewhere[i]);
    return true;
}

static bool add_entry(struct config *config, const struct value *written, struct value *prompts, GError **error)
{
    bool is_map = value_is(written, VALUE_MAP);
    const struct value *text = is_map ? value_get(written, value_get(written, "raw") ? "raw" : "id") : written;
    struct entry entry = {prompts, written, value_get_string(written, "label"), NULL, value_place(text)};

    if (!text)
        return fail_at(error, value_place(written), "a prompt needs its text or its file, under 'raw' or 'id'");
    if (!config_check_keys(config, written, KEYS("id", "raw", "label", "config", "display"), "a prompt", error) ||
        !check_text(text, error) || !value_check_kind(value_get(written, "config"), VALUE_MAP, "config", error))
        return false;
    if (names_file(text))
        return add_files(config, entry, text, error);
    add_prompt(&entry, value_string(text), value_string_length(text), entry.label ? entry.label : value_string(text));
    return true;
}

struct value *prompts_load(struct config *config, GError **error)
{
    g_autoptr(Value) prompts = value_new_list();
    g_autoptr(Value) usual = value_new_string("{{prompt}}");
    const struct value *entries = value_get(config->root, "prompts");

    if (entries && value_count(entries) == 0) {
        fail_at(error, value_place(entries), "'prompts' is empty");
        return NULL;
    }
    if (!entries && !add_entry(config, usual, prompts, error))
        return NULL;
    VALUE_EACH (entry, entries)
        if (!add_entry(config, entry, prompts, error))
            return NULL;
    return g_steal_pointer(&prompts);
}
