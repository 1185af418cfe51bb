#include "core/yaml.h"

#include "core/file.h"
#include "core/text.h"
#include "core/value_loading.h"

#include <math.h>
#include <string.h>
#include <yaml.h>

/* Counted against the alias limit for each value, on top of its text. */
enum { VALUE_SIZE = 16 };

struct anchor {
    struct value *item;
    size_t size;
    int height;
};

struct loader {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *text;
    const char *file;
    GHashTable *anchors;
    size_t size;         /* of all that was read, with aliases expanded */
    size_t aliased_size; /* the part of it that aliases gave */
    size_t count;
    int deepest;
};

static struct value *read_node(struct loader *loader, int depth, GError **error);

static void anchor_free(void *data)
{
    struct anchor *anchor = data;

    value_unref(anchor->item);
    g_free(anchor);
}

static struct place place_of(const struct loader *loader, yaml_mark_t mark)
{
    return (struct place){loader->file, mark.line + 1, mark.column + 1};
}

static struct place here(const struct loader *loader)
{
    return place_of(loader, loader->event.start_mark);
}

static bool syntax_error(const struct loader *loader, GError **error)
{
    const yaml_parser_t *parser = &loader->parser;
    const char *problem = parser->problem ? parser->problem : "unreadable";
    struct place place = place_of(loader, parser->problem_mark);

    if (parser->error == YAML_READER_ERROR) {
        place = (struct place){loader->file, 1, 0};
        for (size_t i = 0; i < parser->problem_offset; i++)
            place.line += loader->text[i] == '\n';
    }
    fail_at(error, place, "invalid YAML: %s", problem);
    if (strstr(problem, "tab") || strstr(problem, "cannot start any token"))
        return fail_hint(error, "indent with spaces, not tabs, and quote text that starts with @, %% or `");
    if (strstr(problem, "mapping values"))
        return fail_hint(error, "check the indentation, and quote text that holds ': '");
    if (parser->context)
        return fail_hint(error, "this was %s that starts on line %zu", parser->context, parser->context_mark.line + 1);
    return false;
}

static bool advance(struct loader *loader, GError **error)
{
    yaml_event_delete(&loader->event);
    return yaml_parser_parse(&loader->parser, &loader->event) || syntax_error(loader, error);
}

static bool is_word(const char *text, const char *lower, const char *title, const char *upper)
{
    return strcmp(text, lower) == 0 || strcmp(text, title) == 0 || strcmp(text, upper) == 0;
}

static bool read_number(const char *text, double *number)
{
    const char *digits = text + (*text == '-' || *text == '+');
    bool is_octal = g_str_has_prefix(text, "0o");
    char *end;

    if (is_word(digits, ".inf", ".Inf", ".INF") || is_word(text, ".nan", ".NaN", ".NAN")) {
        *number = g_ascii_tolower(digits[1]) == 'n' ? NAN : *text == '-' ? -INFINITY : INFINITY;
        return true;
    }
    if (is_octal || g_str_has_prefix(text, "0x")) {
        *number = (double)g_ascii_strtoull(text + 2, NULL, is_octal ? 8 : 16);
        return text[2] && !text[2 + strspn(text + 2, is_octal ? "01234567" : G_CSET_DIGITS "abcdefABCDEF")];
    }
    if ((!g_ascii_isdigit(*digits) && *digits != '.') || digits[strspn(digits, G_CSET_DIGITS ".eE+-")])
        return false;
    *number = g_ascii_strtod(text, &end);
    return !*end && isfinite(*number);
}

static struct value *resolve_plain(const char *text, size_t length)
{
    double number;

    if (length == 0 || strcmp(text, "~") == 0 || is_word(text, "null", "Null", "NULL"))
        return value_new_null();
    if (is_word(text, "true", "True", "TRUE") || is_word(text, "false", "False", "FALSE"))
        return value_new_bool(length == 4);
    if (read_number(text, &number))
        return value_new_spelled_number(number, text, length);
    return value_new_bytes(text, length);
}

static bool check_tag(const struct loader *loader, const yaml_char_t *tag, enum value_kind kind, GError **error)
{
    static const char *const tags[] = {
        [VALUE_NULL] = YAML_NULL_TAG,  [VALUE_BOOL] = YAML_BOOL_TAG, [VALUE_NUMBER] = YAML_FLOAT_TAG,
        [VALUE_STRING] = YAML_STR_TAG, [VALUE_LIST] = YAML_SEQ_TAG,  [VALUE_MAP] = YAML_MAP_TAG,
    };
    const char *name = (const char *)tag;

    if (!name || strcmp(name, tags[kind]) == 0 || (kind == VALUE_NUMBER && strcmp(name, YAML_INT_TAG) == 0))
        return true;
    fail_at(error, here(loader), "the tag '%s' is not supported here", name);
    return fail_hint(error, "quote text that starts with '!'");
}

static struct value *read_scalar(struct loader *loader, GError **error)
{
    const char *text = (const char *)loader->event.data.scalar.value;
    const char *tag = (const char *)loader->event.data.scalar.tag;
    size_t length = loader->event.data.scalar.length;
    bool is_text = tag ? strcmp(tag, YAML_STR_TAG) == 0 : loader->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    g_autoptr(Value) scalar = is_text ? value_new_bytes(text, length) : resolve_plain(text, length);

    loader->size += length;
    if (!check_tag(loader, loader->event.data.scalar.tag, value_kind(scalar), error))
        return NULL;
    return value_set_place(g_steal_pointer(&scalar), here(loader));
}

static struct value *read_list(struct loader *loader, int depth, GError **error)
{
    g_autoptr(Value) list = value_set_place(value_new_list(), here(loader));

    if (!check_tag(loader, loader->event.data.sequence_start.tag, VALUE_LIST, error))
        return NULL;
    while (advance(loader, error)) {
        if (loader->event.type == YAML_SEQUENCE_END_EVENT)
            return value_shrink_take(g_steal_pointer(&list));
        struct value *item = read_node(loader, depth + 1, error);
        if (!item)
            break;
        value_append_take(list, item);
    }
    return NULL;
}

/* Adds the members that `map` lacks, and notes them in `merged`: a key of the map's own may still replace those. */
static bool merge(struct value *map, const struct value *given, struct value *merged, GError **error)
{
    g_autoptr(Value) sources = value_new_list();

    value_append_flat(sources, given);
    VALUE_EACH (source, sources) {
        if (!value_check_kind(source, VALUE_MAP, "what '<<' merges", error))
            return false;
        VALUE_EACH (item, source) {
            const char *key = value_key_at(source, item_index);
            if (!value_get(map, key)) {
                value_set_placed_take(map, key, value_key_place(source, item_index), value_ref(item));
                value_set_bool(merged, key, true);
            }
        }
    }
    return true;
}

static const char *key_text(const struct value *key)
{
    if (value_is(key, VALUE_BOOL))
        return value_is_true(key) ? "true" : "false";
    if (value_is(key, VALUE_NULL))
        return "null";
    return value_is(key, VALUE_NUMBER) ? value_spelling(key) : value_string(key);
}

static struct value *hide_nuls_take(struct value *key)
{
    const char *text = value_string(key);
    size_t length = value_string_length(key);

    if (!text || strlen(text) == length)
        return key;
    g_autoptr(GString) hidden = g_string_new(text);
    for (const char *part = text; (part += strlen(part) + 1) <= text + length;)
        g_string_append(g_string_append(hidden, HIDDEN_NUL), part);
    value_unref(key);
    return value_new_string(hidden->str);
}

static bool read_member(struct loader *loader, struct value *map, struct value **merged, int depth, GError **error)
{
    struct place place = here(loader);
    bool is_plain = loader->event.type == YAML_SCALAR_EVENT && loader->event.data.scalar.plain_implicit;
    g_autoptr(Value) key = hide_nuls_take(read_node(loader, depth + 1, error));
    const char *name = key_text(key);

    if (!key)
        return false;
    if (!name) {
        fail_at(error, place, "a key must be text, not %s", value_kind_name(value_kind(key)));
        return fail_hint(error, "quote text that starts with '{{', as in \"{{name}}\"");
    }
    if (value_get(map, name) && !value_get_bool(*merged, name)) {
        fail_at(error, place, "duplicate key '%s'", name);
        return fail_hint(error, "it already has a value on line %u", value_place(value_get(map, name)).line);
    }
    g_autoptr(Value) item = advance(loader, error) ? read_node(loader, depth + 1, error) : NULL;
    if (!item)
        return false;
    if (is_plain && strcmp(name, "<<") == 0) {
        *merged = *merged ? *merged : value_new_map();
        return merge(map, item, *merged, error);
    }
    if (*merged)
        value_set_bool(*merged, name, false);
    value_set_placed_take(map, name, place, g_steal_pointer(&item));
    return true;
}

static struct value *read_map(struct loader *loader, int depth, GError **error)
{
    g_autoptr(Value) map = value_set_place(value_new_map(), here(loader));
    g_autoptr(Value) merged = NULL;

    if (!check_tag(loader, loader->event.data.mapping_start.tag, VALUE_MAP, error))
        return NULL;
    while (advance(loader, error)) {
        if (loader->event.type == YAML_MAPPING_END_EVENT)
            return value_shrink_take(g_steal_pointer(&map));
        if (!read_member(loader, map, &merged, depth, error))
            break;
    }
    return NULL;
}

static bool reach_depth(struct loader *loader, int depth, GError **error)
{
    loader->deepest = MAX(loader->deepest, depth);
    return depth <= VALUE_DEPTH_MAX ||
           fail_at(error, here(loader), "nested deeper than the limit of %d levels", VALUE_DEPTH_MAX);
}

static struct value *read_alias(struct loader *loader, int depth, GError **error)
{
    const char *name = (const char *)loader->event.data.alias.anchor;
    const struct anchor *anchor = g_hash_table_lookup(loader->anchors, name);

    if (!anchor) {
        fail_at(error, here(loader), "no finished anchor is named '%s'", name);
        fail_hint(error, "define &%s above and outside this value, or quote text that starts with '*'", name);
        return NULL;
    }
    loader->size += anchor->size;
    loader->aliased_size += anchor->size;
    if (loader->aliased_size > YAML_ALIAS_SIZE_MAX) {
        fail_at(error, here(loader), "aliases expand to more than the limit of %d MB", YAML_ALIAS_SIZE_MAX / 1000000);
        return NULL;
    }
    return reach_depth(loader, depth + anchor->height, error) ? value_ref(anchor->item) : NULL;
}

static struct value *read_node(struct loader *loader, int depth, GError **error)
{
    const yaml_event_t *event = &loader->event;
    yaml_event_type_t type = event->type;

    if (++loader->count > YAML_VALUES_MAX) {
        fail_at(error, here(loader), "this YAML has more than the limit of %d values", YAML_VALUES_MAX);
        return NULL;
    }
    if (type == YAML_ALIAS_EVENT)
        return read_alias(loader, depth, error);

    const yaml_char_t *anchor_name = type == YAML_SCALAR_EVENT          ? event->data.scalar.anchor
                                     : type == YAML_MAPPING_START_EVENT ? event->data.mapping_start.anchor
                                                                        : event->data.sequence_start.anchor;
    g_autofree char *name = g_strdup((const char *)anchor_name);
    size_t size_before = loader->size;
    int deepest_before = loader->deepest;

    loader->size += VALUE_SIZE;
    loader->deepest = 0;
    if (!reach_depth(loader, depth, error))
        return NULL;
    struct value *item = type == YAML_SCALAR_EVENT          ? read_scalar(loader, error)
                         : type == YAML_MAPPING_START_EVENT ? read_map(loader, depth, error)
                                                            : read_list(loader, depth, error);
    if (item && name) {
        struct anchor anchor = {value_ref(item), loader->size - size_before, loader->deepest - depth};
        g_hash_table_insert(loader->anchors, g_steal_pointer(&name), g_memdup2(&anchor, sizeof anchor));
    }
    loader->deepest = MAX(loader->deepest, deepest_before);
    return item;
}

static struct value *read_stream(struct loader *loader, GError **error)
{
    g_autoptr(Value) root = value_set_place(value_new_null(), (struct place){loader->file, 1, 1});

    while (advance(loader, error)) {
        if (loader->event.type == YAML_STREAM_END_EVENT)
            return g_steal_pointer(&root);
        if (loader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        struct place start = here(loader);
        g_autoptr(Value) document = advance(loader, error) ? read_node(loader, 0, error) : NULL;
        if (!document)
            break;
        if (value_is(document, VALUE_NULL))
            continue;
        if (!value_is(root, VALUE_NULL)) {
            fail_at(error, start, "a second YAML document starts here");
            fail_hint(error, "give each document a file of its own");
            break;
        }
        value_unref(root);
        root = g_steal_pointer(&document);
    }
    return NULL;
}

static gboolean append_joined_pair(const GMatchInfo *match, GString *out, G_GNUC_UNUSED void *data)
{
    g_autofree char *escape = g_match_info_fetch(match, 0);

    if (escape[1] == '\\') {
        g_string_append(out, escape);
        return false;
    }
    unsigned high = g_ascii_strtoull(escape + 2, NULL, 16) & 0x3FF;
    unsigned low = g_ascii_strtoull(escape + 8, NULL, 16) & 0x3FF;
    g_string_append_printf(out, "\\U%08X", 0x10000 + (high << 10 | low));
    return false;
}

/* JSON, which is YAML, escapes an emoji as two surrogates, and libyaml refuses those. They are joined here, but only
 * inside double quotes, which a scan of a defused copy finds. Returns NULL if there is nothing to join. */
static GString *join_surrogates(const char *text, size_t length)
{
    if ((!text_find(text, length, "\\ud", 3) && !text_find(text, length, "\\uD", 3)) ||
        !g_utf8_validate_len(text, length, NULL))
        return NULL;
    g_autoptr(GRegex) pair =
        g_regex_new("\\\\(\\\\|u[dD][89abAB][[:xdigit:]]{2}\\\\u[dD][c-fC-F][[:xdigit:]]{2})", 0, 0, NULL);
    g_autofree char *defused = g_strndup(text, length);
    GString *joined = g_string_sized_new(length);
    const char *copied = text;
    size_t characters_copied = 0;
    yaml_parser_t scanner;
    yaml_token_t token;

    for (char *escape = defused; (escape = strstr(escape, "\\u")); escape += 2)
        if (g_ascii_tolower(escape[2]) == 'd')
            escape[2] = '0';
    yaml_parser_initialize(&scanner);
    yaml_parser_set_encoding(&scanner, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&scanner, (const unsigned char *)defused, length);
    for (; yaml_parser_scan(&scanner, &token) && token.type != YAML_NO_TOKEN && scanner.flow_level <= VALUE_DEPTH_MAX;
         yaml_token_delete(&token)) {
        if (token.type != YAML_SCALAR_TOKEN || token.data.scalar.style != YAML_DOUBLE_QUOTED_SCALAR_STYLE)
            continue;
        const char *start = g_utf8_offset_to_pointer(copied, token.start_mark.index - characters_copied);
        const char *end = g_utf8_offset_to_pointer(start, token.end_mark.index - token.start_mark.index);
        g_autofree char *quoted = g_regex_replace_eval(pair, start, end - start, 0, 0, append_joined_pair, NULL, NULL);
        g_string_append(g_string_append_len(joined, copied, start - copied), quoted);
        copied = end;
        characters_copied = token.end_mark.index;
    }
    yaml_token_delete(&token);
    yaml_parser_delete(&scanner);
    return g_string_append_len(joined, copied, text + length - copied);
}

struct value *yaml_parse(const char *text, size_t length, const char *file, GError **error)
{
    g_autoptr(GHashTable) anchors = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, anchor_free);
    g_autoptr(GString) joined = join_surrogates(text, length);
    struct loader loader = {.text = joined ? joined->str : text, .file = g_intern_string(file), .anchors = anchors};

    yaml_parser_initialize(&loader.parser);
    yaml_parser_set_encoding(&loader.parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input_string(&loader.parser, (const unsigned char *)loader.text, joined ? joined->len : length);
    struct value *root = read_stream(&loader, error);
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    return root;
}

struct value *yaml_load(const char *path, GError **error)
{
    g_autoptr(GString) text = file_read_text(path, error);

    return text ? yaml_parse(text->str, text->len, path, error) : NULL;
}
