/* cJSON takes tokens that JSON forbids, cuts strings at NUL and forgets positions. So a scan checks and notes the
 * tokens first, cJSON then reads the structure and the escapes, and the two are joined into values. */
#include "core/json.h"

#include "core/file.h"

#include <cJSON.h>
#include <string.h>

enum { JSON_ERROR_TOO_DEEP = -1 }; /* no code of a system error */

/* The start of a key or a value. */
struct token {
    unsigned offset;
    unsigned line;
    unsigned column;
};

struct reader {
    const char *text;
    const char *end;
    const char *cursor;
    struct place place; /* of `counted` */
    const char *counted;
    GArray *tokens;
    size_t next_token;
    char *edited; /* a copy of the text, if it had escapes that cJSON cannot take */
};

static struct place place_of(struct reader *reader, const char *position)
{
    for (; reader->counted < position; reader->counted++) {
        if (*reader->counted == '\n') {
            reader->place.line++;
            reader->place.column = 1;
        } else if ((*reader->counted & 0xC0) != 0x80) {
            reader->place.column++;
        }
    }
    return reader->place;
}

static bool invalid(struct reader *reader, const char *position, const char *cause, GError **error)
{
    struct place place = place_of(reader, position);

    if (place.file)
        return fail_at(error, place, "invalid JSON: %s", cause);
    return fail(error, "invalid JSON at line %u, column %u: %s", place.line, place.column, cause);
}

/* Returns the UTF-16 unit of a \uXXXX escape, or -1. */
static int escaped_unit(const char *escape, const char *end)
{
    int unit = 0;

    if (end - escape < 6 || escape[0] != '\\' || escape[1] != 'u')
        return -1;
    for (int i = 2; i < 6; i++) {
        if (!g_ascii_isxdigit(escape[i]))
            return -1;
        unit = unit * 16 + g_ascii_xdigit_value(escape[i]);
    }
    return unit;
}

/* Where the position is in the copy. An edit is as long as what it replaces, so that offsets hold. */
static char *editable(struct reader *reader, const char *position)
{
    if (!reader->edited)
        reader->edited = g_memdup2(reader->text, reader->end - reader->text);
    return reader->edited + (position - reader->text);
}

static bool scan_escape(struct reader *reader, GError **error)
{
    const char *escape = reader->cursor;
    int unit = escaped_unit(escape, reader->end);

    if (unit < 0) {
        reader->cursor += 2;
        return (escape + 1 < reader->end && escape[1] && strchr("\"\\/bfnrt", escape[1])) ||
               invalid(reader, escape, "unknown escape", error);
    }
    if ((unit & 0xFC00) == 0xD800 && (escaped_unit(escape + 6, reader->end) & 0xFC00) == 0xDC00)
        reader->cursor += 6;
    else if ((unit & 0xF800) == 0xD800)
        memcpy(editable(reader, escape), "\\ufffd", 6);
    else if (unit == 0)
        memcpy(editable(reader, escape), HIDDEN_NUL "\xC0\xC0\xC0\xC0", 6);
    reader->cursor += 6;
    return true;
}

static bool scan_string(struct reader *reader, GError **error)
{
    const char *start = reader->cursor++;

    while (reader->cursor < reader->end && *reader->cursor != '"') {
        if ((unsigned char)*reader->cursor < 0x20)
            return invalid(reader, reader->cursor, "a line break or control code inside a string", error);
        if (*reader->cursor != '\\')
            reader->cursor++;
        else if (!scan_escape(reader, error))
            return false;
    }
    if (reader->cursor == reader->end)
        return invalid(reader, start, "a string is not closed", error);
    reader->cursor++;
    return true;
}

static bool skip(const char **cursor, const char *end, char one, char other)
{
    bool found = *cursor < end && (**cursor == one || **cursor == other);

    *cursor += found;
    return found;
}

static bool skip_digits(const char **cursor, const char *end)
{
    const char *start = *cursor;

    while (*cursor < end && g_ascii_isdigit(**cursor))
        ++*cursor;
    return *cursor > start;
}

/* Returns the length of the number at `start`, or 0. */
static size_t number_length(const char *start, const char *end)
{
    const char *cursor = start;

    skip(&cursor, end, '-', '-');
    if (!skip(&cursor, end, '0', '0') && !skip_digits(&cursor, end))
        return 0;
    if (skip(&cursor, end, '.', '.') && !skip_digits(&cursor, end))
        return 0;
    if (skip(&cursor, end, 'e', 'E')) {
        skip(&cursor, end, '+', '-');
        if (!skip_digits(&cursor, end))
            return 0;
    }
    return cursor - start;
}

static size_t word_length(const char *start, const char *end)
{
    const char *word = *start == 't' ? "true" : *start == 'f' ? "false" : "null";
    size_t length = strlen(word);

    return (size_t)(end - start) >= length && memcmp(start, word, length) == 0 ? length : 0;
}

static bool scan_literal(struct reader *reader, GError **error)
{
    const char *start = reader->cursor;
    size_t length = g_ascii_isalpha(*start) ? word_length(start, reader->end) : number_length(start, reader->end);

    reader->cursor += length;
    if (length == 0 || (reader->cursor < reader->end && !strchr(" \t\r\n,]}", *reader->cursor)))
        return invalid(reader, start, "unexpected text", error);
    /* cJSON reads no more than 63 characters of a number. Its value is taken from the text in any case. */
    if (length > 60)
        *(char *)memset(editable(reader, start), ' ', length) = '0';
    return true;
}

static bool scan(struct reader *reader, GError **error)
{
    int depth = 0;

    while (reader->cursor < reader->end) {
        char c = *reader->cursor;

        if (c == ' ' || c == '\n' || c == ',' || c == ':' || c == '\r' || c == '\t' || c == ']' || c == '}') {
            depth -= c == ']' || c == '}';
            reader->cursor++;
            continue;
        }
        struct place place = reader->place.file ? place_of(reader, reader->cursor) : (struct place){0};
        g_array_append_vals(reader->tokens, &(struct token){reader->cursor - reader->text, place.line, place.column},
                            1);
        if (c == '[' || c == '{') {
            if (++depth > VALUE_DEPTH_MAX) {
                invalid(reader, reader->cursor, "nested deeper than the limit of 256 levels", error);
                if (error)
                    (*error)->code = JSON_ERROR_TOO_DEEP;
                return false;
            }
            reader->cursor++;
        } else if (!(c == '"' ? scan_string(reader, error) : scan_literal(reader, error))) {
            return false;
        }
    }
    return true;
}

static struct place next_place(struct reader *reader, const char **start)
{
    const struct token *token = &g_array_index(reader->tokens, struct token, reader->next_token++);

    *start = reader->text + token->offset;
    return (struct place){reader->place.file, token->line, token->column};
}

/* Drops the filler after each hidden NUL, and shows the NUL itself unless the text is a key. Returns the length. */
static size_t restore_nuls(const struct reader *reader, char *text, bool is_key)
{
    char *to = text;

    if (!reader->edited)
        return strlen(text);
    for (const char *from = text; *from;) {
        if (*from != HIDDEN_NUL[0]) {
            *to++ = *from++;
            continue;
        }
        from += 6;
        if (is_key)
            to = stpcpy(to, HIDDEN_NUL);
        else
            *to++ = '\0';
    }
    *to = '\0';
    return to - text;
}

static struct value *convert_scalar(const struct reader *reader, const cJSON *node, const char *start)
{
    if (cJSON_IsString(node))
        return value_new_bytes(node->valuestring, restore_nuls(reader, node->valuestring, false));
    if (cJSON_IsNumber(node)) {
        size_t length = number_length(start, reader->end);
        g_autofree char *digits = length > 60 ? g_strndup(start, length) : NULL;
        return value_new_spelled_number(digits ? g_ascii_strtod(digits, NULL) : node->valuedouble, start, length);
    }
    return cJSON_IsBool(node) ? value_new_bool(cJSON_IsTrue(node)) : value_new_null();
}

/* Frees each child once it is converted, so that a large file is not held twice. */
static struct value *convert(struct reader *reader, cJSON *node)
{
    const char *start;
    struct place place = next_place(reader, &start);
    bool is_map = cJSON_IsObject(node);

    if (!is_map && !cJSON_IsArray(node))
        return value_set_place(convert_scalar(reader, node, start), place);

    struct value *container = value_set_place(is_map ? value_new_map() : value_new_list(), place);
    for (cJSON *child; (child = node->child); cJSON_Delete(cJSON_DetachItemViaPointer(node, child))) {
        if (is_map) {
            struct place key_place = next_place(reader, &start);
            restore_nuls(reader, child->string, true);
            value_set_placed_take(container, child->string, key_place, convert(reader, child));
        } else {
            value_append_take(container, convert(reader, child));
        }
    }
    return container;
}

static struct value *read_structure(struct reader *reader, struct place start, GError **error)
{
    const char *text = reader->edited ? reader->edited : reader->text;
    const char *stop = text;
    cJSON *root = cJSON_ParseWithLengthOpts(text, reader->end - reader->text, &stop, false);
    struct value *result = NULL;

    while (root && stop - text < reader->end - reader->text && g_ascii_isspace(*stop))
        stop++;
    const char *rest = reader->text + (stop - text);
    reader->counted = reader->text;
    reader->place = start;
    if (root && rest == reader->end)
        result = convert(reader, root);
    else
        invalid(reader, rest, root ? "more text after the value" : "a missing or misplaced value, comma or bracket",
                error);
    cJSON_Delete(root);
    return result;
}

static struct value *parse(const char *text, size_t length, struct place start, GError **error)
{
    g_autoptr(GArray) tokens = g_array_sized_new(false, false, sizeof(struct token), MIN(length / 8, 1024));
    struct reader reader = {text, text + length, text, start, text, tokens, 0, NULL};
    struct value *result = NULL;
    const char *broken;

    if (!g_utf8_validate_len(text, length, &broken))
        invalid(&reader, broken, "not UTF-8 text", error);
    else if (scan(&reader, error))
        result = read_structure(&reader, start, error);
    g_free(reader.edited);
    return result;
}

struct value *json_parse(const char *text, size_t length, GError **error)
{
    return parse(length ? text : "", length, (struct place){NULL, 1, 1}, error);
}

struct value *json_load(const char *path, GError **error)
{
    g_autoptr(GString) text = file_read_text(path, error);

    return text ? parse(text->str, text->len, (struct place){g_intern_string(path), 1, 1}, error) : NULL;
}

struct value *json_load_lines(const char *path, GError **error)
{
    g_autoptr(GString) text = file_read_text(path, error);
    struct place place = {g_intern_string(path), 1, 1};
    g_autoptr(Value) list = value_set_place(value_new_list(), place);

    if (!text)
        return NULL;
    for (const char *line = text->str; line < text->str + text->len; place.line++) {
        size_t length = strcspn(line, "\n");
        if (strspn(line, " \t") < length) {
            struct value *item = parse(line, length, place, error);
            if (!item)
                return NULL;
            value_append_take(list, item);
        }
        line += length + 1;
    }
    return g_steal_pointer(&list);
}

struct value *json_from_text(const struct value *text)
{
    return value_string(text) ? json_parse(value_string(text), value_string_length(text), NULL) : NULL;
}

bool json_error_is_limit(const GError *error)
{
    return error && error->code == JSON_ERROR_TOO_DEEP;
}
