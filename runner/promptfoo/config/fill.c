#include "runner/promptfoo/config/fill.h"

#include "core/file.h"
#include "core/json.h"
#include "core/yaml.h"
#include "runner/promptfoo/config/source.h"
#include "runner/promptfoo/template/coerce.h"

#include <string.h>

#define NAME_LETTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_"
#define SPACES " \t\n"

enum { SETTLING_ROUNDS = 5, FORMS_MAX = 256, FILE_CACHE_BYTES_MAX = 64 << 20 };

/* A prompt's text, looked at once. */
struct form {
    struct value *text;
    struct value *json; /* or NULL */
    bool is_literal;
};

struct filler {
    const struct config *config;
    GHashTable *forms; /* by their text */
    struct value *files;
    size_t file_bytes;
};

static void form_free(void *data)
{
    struct form *form = data;

    value_unref(form->text);
    value_unref(form->json);
    g_free(form);
}

static unsigned hash_text(const void *text)
{
    return g_str_hash(value_string(text));
}

static gboolean texts_equal(const void *a, const void *b)
{
    return a == b || value_equal(a, b);
}

struct filler *filler_new(const struct config *config)
{
    struct filler *filler = g_new0(struct filler, 1);

    filler->config = config;
    filler->forms = g_hash_table_new_full(hash_text, texts_equal, NULL, form_free);
    filler->files = value_new_map();
    return filler;
}

void filler_free(struct filler *filler)
{
    g_hash_table_unref(filler->forms);
    value_unref(filler->files);
    g_free(filler);
}

static bool ends_in_newline(const struct value *text)
{
    return value_string_length(text) && value_string(text)[value_string_length(text) - 1] == '\n';
}

bool fill_vars_are_plain(const struct value *vars)
{
    VALUE_EACH (variable, vars)
        if (source_reference(variable) || ends_in_newline(variable) || template_has_tags(variable))
            return false;
    return true;
}

static struct value *read_encoded(const char *path, bool is_image, GError **error)
{
    g_autoptr(GString) bytes = file_read(path, error);

    if (!bytes)
        return NULL;
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes->str, bytes->len);
    g_autofree char *extension = g_ascii_strdown(strrchr(path, '.') + 1, -1);
    const char *type = strcmp(extension, "jpg") == 0 ? "jpeg" : strcmp(extension, "svg") == 0 ? "svg+xml" : extension;
    return is_image ? value_new_format("data:image/%s;base64,%s", type, encoded) : value_new_string(encoded);
}

static struct value *read_variable(const char *path, GError **error)
{
    bool is_image = source_has_extension(path, ".png .jpg .jpeg .gif .bmp .webp .svg .avif .heic .tiff");

    if (is_image || source_has_extension(path, ".wav .mp3 .ogg .aac .m4a .flac .opus .mp4 .webm .mov .avi .mkv .m4v"))
        return read_encoded(path, is_image, error);
    if (source_has_extension(path, ".pdf")) {
        fail(error, "%s: variables from PDF files are not supported", path);
        return NULL;
    }
    if (source_has_extension(path, ".yaml .yml")) {
        g_autoptr(Value) loaded = yaml_load(path, error);
        g_autofree char *json = loaded ? coerce_json(loaded, JSON_COMPACT) : NULL;
        return json ? value_new_string(json) : NULL;
    }
    g_autoptr(GString) text = file_read_text(path, error);
    return text ? coerce_trim(text->str, text->len) : NULL;
}

struct value *filler_read_variable(struct filler *filler, const struct value *reference, GError **error)
{
    const struct value *known = value_get(filler->files, value_string(reference));

    if (known)
        return value_ref(known);
    g_autofree char *path = file_beside(filler->config->path, source_reference(reference));
    struct value *contents = read_variable(path, error);

    filler->file_bytes += value_string_length(contents);
    if (contents && filler->file_bytes <= FILE_CACHE_BYTES_MAX)
        value_set(filler->files, value_string(reference), contents);
    return contents;
}

/* Puts in the first plain `{{ name }}` of a text, if there is such a variable. Returns NULL otherwise. */
static struct value *put_in_first(const struct value *text, const struct value *vars)
{
    const char *start = value_string(text);

    for (const char *tag = start; tag && (tag = strstr(tag, "{{")); tag++) {
        const char *word = tag + 2 + strspn(tag + 2, SPACES);
        size_t length = strspn(word, NAME_LETTERS);
        const char *close = word + length + strspn(word + length, SPACES);

        if (!length || strncmp(close, "}}", 2) != 0)
            continue;
        g_autofree char *name = g_strndup(word, length);
        if (!value_get(vars, name))
            return NULL;
        g_autoptr(GString) out = g_string_new_len(start, tag - start);
        coerce_append_text(out, value_get(vars, name));
        g_string_append_len(out, close + 2, start + value_string_length(text) - close - 2);
        return value_set_place(value_new_bytes(out->str, out->len), value_place(text));
    }
    return NULL;
}

bool fill_settle_vars(struct value *vars, GError **error)
{
    size_t added = 0;

    for (size_t i = 0; i < value_count(vars); i++) {
        const struct value *text = value_at(vars, i);
        if (ends_in_newline(text))
            value_replace_take(
                vars, i,
                value_set_place(value_new_bytes(value_string(text), value_string_length(text) - 1), value_place(text)));
    }
    for (size_t turn = 0; turn < SETTLING_ROUNDS * value_count(vars); turn++) {
        size_t index = turn % value_count(vars);
        struct value *filled = put_in_first(value_at(vars, index), vars);

        if (!filled)
            continue;
        added += MAX(value_string_length(filled), value_string_length(value_at(vars, index))) -
                 value_string_length(value_at(vars, index));
        value_replace_take(vars, index, filled);
        if (added > TEMPLATE_BYTES_MAX)
            return fail(error, "variables that name one another grow past the limit of %d MiB",
                        TEMPLATE_BYTES_MAX >> 20);
    }
    return true;
}

/* Whether a tag is opened, and its line ends before anything that could begin to close it. */
static bool has_open_tag(const struct value *text)
{
    const char *start = value_string(text);

    if (strstr(start, "{% raw %}") && strstr(start, "{% endraw %}"))
        return false;
    for (const char *brace = start; (brace = strchr(brace, '{')); brace++) {
        const char *stops = brace[1] == '{' ? "}\n" : brace[1] == '%' ? "%\n" : brace[1] == '#' ? "#\n" : NULL;
        if (!stops)
            continue;
        brace += 2 + strcspn(brace + 2, stops);
        if (*brace != *stops)
            return true;
    }
    return false;
}

/* Notes the variable that an expression starts with. Returns false if it starts with none. */
static bool note_name(struct value *names, const char *start, bool is_needed)
{
    start += strspn(start, SPACES);
    size_t length = g_ascii_isdigit(*start) ? 0 : strspn(start, NAME_LETTERS);
    g_autofree char *name = g_strndup(start, length);

    if (length && (!is_needed || !value_get(names, name)))
        value_set_bool(names, name, is_needed);
    return length > 0;
}

static void note_tag(struct value *names, const char *tag)
{
    const char *word = tag + 2 + strspn(tag + 2, SPACES);
    const char *after = word + strcspn(word, SPACES "{}|");
    const char *next = after + strspn(after, SPACES);

    if (tag[1] == '{' && (*next == '}' || *next == '|'))
        note_name(names, word, true);
    if (tag[1] == '%' && strncmp(word, "if ", strlen("if ")) == 0)
        note_name(names, next, true);
    if (tag[1] == '%' && strncmp(word, "for ", strlen("for ")) == 0) {
        const char *rest = next + strspn(next, NAME_LETTERS);
        if (strncmp(rest, " in ", strlen(" in ")) == 0 && note_name(names, rest + strlen(" in "), true))
            note_name(names, next, false);
    }
}

void fill_note_names(struct value *names, const struct value *item)
{
    value_set_bool(names, "env", false);
    for (const char *brace = value_string(item); brace && (brace = strchr(brace, '{')); brace++)
        if (brace[1] == '{' || brace[1] == '%')
            note_tag(names, brace);
    VALUE_EACH (part, item)
        fill_note_names(names, part);
}

/* A variable that names one that is missing is taken for text that only looks like a template. */
static bool names_missing_variable(const struct value *text, const struct value *vars)
{
    g_autoptr(Value) names = value_new_map();

    fill_note_names(names, text);
    VALUE_EACH (is_needed, names)
        if (value_is_true(is_needed) && !value_get(vars, value_key_at(names, is_needed_index)))
            return true;
    return false;
}

static struct value *render_vars(struct filler *filler, const struct value *vars, GError **error)
{
    g_autoptr(Value) rendered = value_ref(vars);

    VALUE_EACH (variable, vars) {
        if (!template_has_tags(variable) || has_open_tag(variable) || names_missing_variable(variable, vars))
            continue;
        struct value *text = templates_render(filler->config->templates, variable, vars, error);
        if (!text)
            return NULL;
        value_update_take(&rendered, variable_index, text);
    }
    return g_steal_pointer(&rendered);
}

static const struct form *find_form(struct filler *filler, const struct value *text)
{
    struct form *form = g_hash_table_lookup(filler->forms, text);

    if (form)
        return form;
    if (g_hash_table_size(filler->forms) == FORMS_MAX)
        g_hash_table_remove_all(filler->forms);
    form = g_new(struct form, 1);
    *form = (struct form){value_ref(text), json_from_text(text), has_open_tag(text)};
    g_hash_table_insert(filler->forms, form->text, form);
    return form;
}

struct value *filler_render(struct filler *filler, const struct value *prompt, const struct value *vars, GError **error)
{
    const struct form *form = find_form(filler, prompt);
    struct templates *templates = filler->config->templates;
    /* Where a tag reaches across several of its texts, a JSON prompt is rendered as one text after all. */
    g_autoptr(Value) structure = form->json ? templates_render_all(templates, form->json, vars, NULL) : NULL;

    if (structure) {
        g_autofree char *json = coerce_json(structure, JSON_PRETTY);
        return value_new_string(json);
    }
    g_autoptr(Value) rendered_vars = render_vars(filler, vars, error);
    if (!rendered_vars)
        return NULL;
    return form->is_literal ? value_ref(form->text) : templates_render(templates, form->text, rendered_vars, error);
}
