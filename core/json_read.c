/* cJSON decodes the strings. The rest is built straight from the text: cJSON's tree would be twice its size, and
 * knows no places. */
#include "core/json.h"

#include "core/file.h"
#include "core/value_loading.h"

#include <cJSON.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#define MISPLACED "a missing or misplaced value, comma or bracket"

enum { JSON_ERROR_LIMIT = -1 }; /* no code of a system error */
/* Short keys among the first of a map are names that a file repeats. Others are more likely data. */
enum { NAME_BYTES_MAX = 40, NAMES_IN_A_MAP_MAX = 64 };
enum { EXACT_DIGITS_MAX = 15, RELEASED_BYTES = 1 << 20 };

struct reader {
    const char *cursor;
    const char *end;
    struct place place; /* of `counted` */
    const char *counted;
    const char *kept; /* the text of a file is gone before this */
    GString *text;    /* the last string that was read */
    GError **error;
};

static struct place place_of(struct reader *reader, const char *position)
{
    struct place place = reader->place;

    for (const char *at = reader->counted; at < position; at++) {
        place.line += *at == '\n';
        place.column = *at == '\n' ? 1 : place.column + ((*at & 0xC0) != 0x80);
    }
    reader->counted = position;
    return reader->place = place;
}

/* Where a value starts, if it is in a file. That text is ours, so what has been read goes back to the system. */
static struct place here(struct reader *reader)
{
    if (!reader->place.file)
        return (struct place){};
    struct place place = place_of(reader, reader->cursor);

    while (reader->cursor - reader->kept > 2 * RELEASED_BYTES) {
        reader->kept += -(uintptr_t)reader->kept % RELEASED_BYTES;
        madvise((void *)reader->kept, RELEASED_BYTES, MADV_DONTNEED);
        reader->kept += RELEASED_BYTES;
    }
    return place;
}

static bool refuse(struct reader *reader, const char *position, const char *what, const char *cause)
{
    struct place place = place_of(reader, position);

    if (place.file)
        return fail_at(reader->error, place, "%s: %s", what, cause);
    return fail(reader->error, "%s at line %u, column %u: %s", what, place.line, place.column, cause);
}

static bool invalid(struct reader *reader, const char *position, const char *cause)
{
    return refuse(reader, position, "invalid JSON", cause);
}

static bool past_limit(struct reader *reader, const char *cause)
{
    refuse(reader, reader->cursor, "cannot read this JSON", cause);
    if (reader->error)
        (*reader->error)->code = JSON_ERROR_LIMIT;
    return false;
}

static bool skip(struct reader *reader, char wanted)
{
    bool found = reader->cursor < reader->end && *reader->cursor == wanted;

    reader->cursor += found;
    return found;
}

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static void skip_space(struct reader *reader)
{
    const char *at = reader->cursor;

    while (at < reader->end && is_space(*at))
        at++;
    reader->cursor = at;
}

static bool skip_digits(struct reader *reader)
{
    const char *start = reader->cursor;

    while (reader->cursor < reader->end && g_ascii_isdigit(*reader->cursor))
        reader->cursor++;
    return reader->cursor > start;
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

/* Appends a stretch of a string, which has no escape that cJSON would lose or refuse. */
static void decode(GString *out, const char *start, const char *end)
{
    size_t length = out->len;

    g_string_append_len(out, start, end - start);
    if (!memchr(start, '\\', end - start))
        return;
    g_string_append_c(g_string_insert_c(out, (gssize)length, '"'), '"');
    cJSON *string = cJSON_ParseWithLength(out->str + length, out->len - length);
    if (!string)
        g_error("out of memory");
    g_string_append(g_string_truncate(out, length), string->valuestring);
    cJSON_Delete(string);
}

/* Moves past an escape. NUL and half a surrogate pair end the stretch that began at `*stretch`. */
static bool read_escape(struct reader *reader, const char **stretch, bool is_key)
{
    const char *escape = reader->cursor;
    bool is_letter = escape + 1 < reader->end && escape[1] && strchr("\"\\/bfnrt", escape[1]);
    int unit = escaped_unit(escape, reader->end);

    if (!is_letter && unit < 0)
        return invalid(reader, escape, "unknown escape");
    bool is_pair = (unit & 0xFC00) == 0xD800 && (escaped_unit(escape + 6, reader->end) & 0xFC00) == 0xDC00;
    reader->cursor += is_letter ? 2 : is_pair ? 12 : 6;
    if (is_letter || is_pair || (unit && g_unichar_validate(unit)))
        return true;
    decode(reader->text, *stretch, escape);
    *stretch = reader->cursor;
    if (!unit && is_key)
        g_string_append(reader->text, HIDDEN_NUL);
    else
        g_string_append_unichar(reader->text, unit ? 0xFFFD : 0);
    return true;
}

static bool read_string(struct reader *reader, bool is_key)
{
    const char *start = reader->cursor;

    if (!skip(reader, '"'))
        return invalid(reader, start, MISPLACED);
    const char *stretch = reader->cursor;

    g_string_truncate(reader->text, 0);
    do {
        const char *at = reader->cursor;

        while (at < reader->end && *at != '"' && *at != '\\' && (unsigned char)*at >= 0x20)
            at++;
        reader->cursor = at;
        if (skip(reader, '"')) {
            decode(reader->text, stretch, at);
            return true;
        }
        if (at == reader->end)
            return invalid(reader, start, "a string is not closed");
        if (*at != '\\')
            return invalid(reader, at, "a line break or control code inside a string");
    } while (read_escape(reader, &stretch, is_key));
    return false;
}

static struct value *read_number(struct reader *reader)
{
    const char *start = reader->cursor;

    skip(reader, '-');
    if (!skip(reader, '0') && !skip_digits(reader))
        return NULL;
    const char *point = reader->cursor;
    if (skip(reader, '.') && !skip_digits(reader))
        return NULL;
    if (skip(reader, 'e') || skip(reader, 'E')) {
        if (!skip(reader, '+'))
            skip(reader, '-');
        if (!skip_digits(reader))
            return NULL;
    }
    const GString *digits = g_string_append_len(g_string_truncate(reader->text, 0), start, reader->cursor - start);
    bool is_count = point == reader->cursor && *start != '-' && digits->len <= EXACT_DIGITS_MAX;
    double number = is_count ? (double)g_ascii_strtoull(digits->str, NULL, 10) : g_ascii_strtod(digits->str, NULL);

    return value_new_spelled_number(number, digits->str, digits->len);
}

static struct value *read_word(struct reader *reader)
{
    const char *word = *reader->cursor == 't' ? "true" : *reader->cursor == 'f' ? "false" : "null";

    for (const char *letter = word; *letter; letter++)
        if (!skip(reader, *letter))
            return NULL;
    return *word == 'n' ? value_new_null() : value_new_bool(*word == 't');
}

static struct value *read_scalar(struct reader *reader)
{
    const char *start = reader->cursor;

    if (start == reader->end || strchr("\",:]}", *start))
        return read_string(reader, false) ? value_new_bytes(reader->text->str, reader->text->len) : NULL;
    g_autoptr(Value) literal = g_ascii_isalpha(*start) ? read_word(reader) : read_number(reader);

    if (literal && (reader->cursor == reader->end || strchr(" \t\r\n,]}", *reader->cursor)))
        return g_steal_pointer(&literal);
    invalid(reader, start, "unexpected text");
    return NULL;
}

static struct value *read_value(struct reader *reader, int depth);

/* As g_intern_string(), which leaks its table each time that it grows. */
static const char *intern(const char *name)
{
    static GStringChunk *names;

    names = names ? names : g_string_chunk_new(NAME_BYTES_MAX * NAMES_IN_A_MAP_MAX);
    return g_string_chunk_insert_const(names, name);
}

static bool read_member(struct reader *reader, struct value *map, int depth)
{
    struct place place = here(reader);

    if (!read_string(reader, true))
        return false;
    bool is_name = place.file && reader->text->len <= NAME_BYTES_MAX && value_count(map) < NAMES_IN_A_MAP_MAX;
    const char *name = is_name ? intern(reader->text->str) : NULL;
    g_autofree char *key = name ? NULL : g_strdup(reader->text->str);

    skip_space(reader);
    if (!skip(reader, ':'))
        return invalid(reader, reader->cursor, MISPLACED);
    struct value *item = read_value(reader, depth);
    if (item && name)
        value_set_interned_take(map, name, place, item);
    else if (item)
        value_set_placed_take(map, key, place, item);
    return item != NULL;
}

static bool read_items(struct reader *reader, struct value *container, int depth)
{
    bool is_map = value_is(container, VALUE_MAP);

    if (depth > VALUE_DEPTH_MAX)
        return past_limit(reader, "it is nested deeper than the limit of 256 levels");
    reader->cursor++;
    skip_space(reader);
    if (skip(reader, is_map ? '}' : ']'))
        return true;
    do {
        skip_space(reader);
        struct value *item = is_map ? NULL : read_value(reader, depth);
        if (is_map ? !read_member(reader, container, depth) : !item)
            return false;
        if (item)
            value_append_take(container, item);
    } while (skip(reader, ','));
    return skip(reader, is_map ? '}' : ']') || invalid(reader, reader->cursor, MISPLACED);
}

/* Reads the white space on both sides too. */
static struct value *read_value(struct reader *reader, int depth)
{
    skip_space(reader);
    struct place place = here(reader);
    char first = reader->cursor < reader->end ? *reader->cursor : '\0';
    g_autoptr(Value) item = first == '{' ? value_new_map() : first == '[' ? value_new_list() : read_scalar(reader);

    if (!item || (value_is_container(item) && !read_items(reader, item, depth + 1)))
        return NULL;
    skip_space(reader);
    return value_set_place(place.file ? value_shrink_take(g_steal_pointer(&item)) : g_steal_pointer(&item), place);
}

/* Counted before any is built, so that a refusal costs no memory. A value starts a line of JSONL, or follows a comma
 * or an opening bracket. */
static bool check_count(struct reader *reader)
{
    size_t count = 0;
    bool in_string = false;
    bool expects_value = true;

    if (reader->end - reader->cursor < 2 * JSON_VALUES_MAX)
        return true;
    for (const char *at = reader->cursor; at < reader->end; at++) {
        if (in_string) {
            in_string = *at != '"';
            at += *at == '\\' && at + 1 < reader->end;
        } else if (*at == '\n') {
            expects_value |= at + 1 < reader->end && !is_space(at[1]);
        } else if (!is_space(*at)) {
            count += expects_value && *at != ']' && *at != '}';
            expects_value = *at == ',' || *at == '[' || *at == '{';
            in_string = *at == '"';
        }
    }
    return count <= JSON_VALUES_MAX || past_limit(reader, "it has more than the limit of 20000000 values");
}

static struct value *read_whole(struct reader *reader)
{
    g_autoptr(Value) root = read_value(reader, 0);

    if (root && reader->cursor < reader->end) {
        invalid(reader, reader->cursor, "more text after the value");
        return NULL;
    }
    return g_steal_pointer(&root);
}

static struct value *read_lines(struct reader *reader)
{
    g_autoptr(Value) list = value_set_place(value_new_list(), reader->place);

    for (const char *end = reader->end; reader->cursor < end; reader->cursor = reader->end + 1) {
        reader->end = reader->cursor + strcspn(reader->cursor, "\n");
        if (reader->cursor + strspn(reader->cursor, " \t") == reader->end)
            continue;
        bool has_room =
            value_count(list) < TABLE_ROWS_MAX || past_limit(reader, "it has more than the limit of 1000000 rows");
        struct value *item = has_room ? read_whole(reader) : NULL;
        if (!item)
            return NULL;
        value_append_take(list, item);
        if (reader->end == end)
            break;
    }
    return g_steal_pointer(&list);
}

static struct value *parse(const char *text, size_t length, const char *file, struct value *read(struct reader *),
                           GError **error)
{
    g_autoptr(GString) scratch = g_string_new(NULL);
    struct reader reader = {text, text + length, {g_intern_string(file), 1, 1}, text, text, scratch, error};
    const char *broken;
    /* A file was checked as it was read. */
    bool is_text = file || g_utf8_validate_len(text, length, &broken) || invalid(&reader, broken, "not UTF-8 text");

    return is_text && check_count(&reader) ? read(&reader) : NULL;
}

struct value *json_parse(const char *text, size_t length, GError **error)
{
    return parse(length ? text : "", length, NULL, read_whole, error);
}

struct value *json_from_text(const struct value *text)
{
    return value_string(text) ? json_parse(value_string(text), value_string_length(text), NULL) : NULL;
}

struct value *json_load(const char *path, GError **error)
{
    g_autoptr(GString) text = file_read_text(path, error);

    return text ? parse(text->str, text->len, path, read_whole, error) : NULL;
}

struct value *json_load_lines(const char *path, GError **error)
{
    g_autoptr(GString) text = file_read_text(path, error);

    return text ? parse(text->str, text->len, path, read_lines, error) : NULL;
}

bool json_error_is_limit(const GError *error)
{
    return error && error->code == JSON_ERROR_LIMIT;
}
