#include "runner/promptfoo/template/template_scan.h"

#include "core/text.h"
#include "runner/promptfoo/template/coerce.h"

#include <string.h>

#define SPACES " \t\r\n"
#define MARKS "()[]{}%*+-~/#,:|.<>=!"

static void set_token_take(struct scanner *scanner, enum token_kind kind, struct value *token)
{
    value_unref(scanner->token);
    scanner->kind = kind;
    scanner->token = token;
}

void scanner_fail(struct scanner *scanner, const char *format, ...)
{
    if (scanner->error)
        return;
    va_list arguments;
    unsigned line = 1;

    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    for (const char *c = scanner->text; c + 1 < scanner->cursor; c++)
        line += *c == '\n';
    fail(&scanner->error, "%s on line %u", message, line);
    set_token_take(scanner, TOKEN_END, NULL);
}

void scanner_fail_expecting(struct scanner *scanner, const char *what)
{
    g_autoptr(Value) text = coerce_text(scanner->token);
    g_autofree char *found = text_one_line(value_string(text), value_string_length(text), 30);

    if (scanner->kind == TOKEN_END)
        scanner_fail(scanner, "expected %s, found the end", what);
    else
        scanner_fail(scanner, "expected %s, found '%s'", what, found);
}

static const char *find_tag(const char *text, const char *end)
{
    while ((text = memchr(text, '{', end - text)) && text[1] != '{' && text[1] != '%' && text[1] != '#')
        text++;
    return text ? text : end;
}

/* Returns the end of the tag at `text` if it holds just this word, or else NULL. */
static const char *skip_plain_tag(const char *text, const char *word)
{
    if (!g_str_has_prefix(text, "{%"))
        return NULL;
    text += 2 + (text[2] == '-');
    text += strspn(text, SPACES);
    if (!g_str_has_prefix(text, word))
        return NULL;
    text += strlen(word);
    text += strspn(text, SPACES);
    text += *text == '-';
    return g_str_has_prefix(text, "%}") ? text + 2 : NULL;
}

static bool scan_raw(struct scanner *scanner, const char *opening, const char *closing)
{
    const char *start = skip_plain_tag(scanner->cursor, opening);
    unsigned level = 1;

    if (!start)
        return false;
    for (const char *tag = start; (tag = find_tag(tag, scanner->end)) < scanner->end; tag++) {
        const char *after = skip_plain_tag(tag, closing);
        level += skip_plain_tag(tag, opening) != NULL;
        if (after && --level == 0) {
            set_token_take(scanner, TOKEN_TEXT, value_new_bytes(start, tag - start));
            scanner->cursor = after;
            return true;
        }
    }
    scanner_fail(scanner, "'%s' has no '%s'", opening, closing);
    return true;
}

static void scan_comment(struct scanner *scanner)
{
    const char *close = text_find(scanner->cursor + 2, scanner->end - scanner->cursor - 2, "#}", 2);

    if (!close) {
        scanner_fail(scanner, "a comment has no '#}'");
        return;
    }
    scanner->cursor = close[-1] == '-' ? coerce_skip_space(close + 2, scanner->end) : close + 2;
    set_token_take(scanner, TOKEN_TEXT, value_new_string(""));
}

static void scan_outside_tag(struct scanner *scanner)
{
    const char *start = scanner->cursor;
    const char *tag = find_tag(start, scanner->end);

    if (tag > start) {
        const char *end = tag < scanner->end && tag[2] == '-' ? coerce_skip_space_back(start, tag) : tag;
        set_token_take(scanner, TOKEN_TEXT, value_new_bytes(start, end - start));
        scanner->cursor = tag;
    } else if (tag[1] == '#') {
        scan_comment(scanner);
    } else if (!scan_raw(scanner, "raw", "endraw") && !scan_raw(scanner, "verbatim", "endverbatim")) {
        set_token_take(scanner, TOKEN_MARK, value_new_bytes(tag, 2));
        scanner->cursor = tag + 2 + (tag[2] == '-');
        scanner->in_tag = true;
    }
}

static bool scan_tag_end(struct scanner *scanner)
{
    bool trims = *scanner->cursor == '-';
    const char *mark = scanner->cursor + trims;

    if (!g_str_has_prefix(mark, "}}") && !g_str_has_prefix(mark, "%}"))
        return false;
    set_token_take(scanner, TOKEN_MARK, value_new_bytes(mark, 2));
    scanner->cursor = trims ? coerce_skip_space(mark + 2, scanner->end) : mark + 2;
    scanner->in_tag = false;
    return true;
}

static void scan_string(struct scanner *scanner)
{
    g_autoptr(GString) text = g_string_new(NULL);
    const char *c = scanner->cursor + 1;

    for (; c < scanner->end && *c != *scanner->cursor; c++) {
        bool is_escape = *c == '\\' && c + 1 < scanner->end;
        c += is_escape;
        g_string_append_c(text, !is_escape ? *c : *c == 'n' ? '\n' : *c == 't' ? '\t' : *c == 'r' ? '\r' : *c);
    }
    if (c == scanner->end) {
        scanner_fail(scanner, "a quote is never closed");
        return;
    }
    scanner->cursor = c + 1;
    set_token_take(scanner, TOKEN_LITERAL, value_new_bytes(text->str, text->len));
}

static void scan_regex(struct scanner *scanner)
{
    const char *source = scanner->cursor + 2;
    const char *c = source;

    while (c < scanner->end && (*c != '/' || c[-1] == '\\'))
        c++;
    if (c == scanner->end) {
        scanner_fail(scanner, "a regular expression is never closed");
        return;
    }
    size_t flag_count = strspn(c + 1, "gim");
    set_token_take(scanner, TOKEN_REGEX, value_new_list());
    value_append_take(scanner->token, value_new_bytes(source, c - source));
    value_append_take(scanner->token, value_new_bytes(c + 1, flag_count));
    scanner->cursor = c + 1 + flag_count;
}

static void scan_mark(struct scanner *scanner)
{
    static const char *const long_marks[] = {"===", "!==", "==", "!=", "<=", ">=", "//", "**"};
    size_t length = 1;

    for (size_t i = 0; i < G_N_ELEMENTS(long_marks) && length == 1; i++)
        if (g_str_has_prefix(scanner->cursor, long_marks[i]))
            length = strlen(long_marks[i]);
    set_token_take(scanner, TOKEN_MARK, value_new_bytes(scanner->cursor, length));
    scanner->cursor += length;
}

static void scan_word(struct scanner *scanner)
{
    const char *start = scanner->cursor;
    size_t length = strcspn(start, SPACES MARKS);
    bool is_number = strspn(start, G_CSET_DIGITS) == length;

    if (is_number && start[length] == '.')
        length += 1 + strspn(start + length + 1, G_CSET_DIGITS);
    scanner->cursor += length;
    set_token_take(scanner, TOKEN_NAME, value_new_bytes(start, length));
    if (is_number)
        set_token_take(scanner, TOKEN_LITERAL, value_new_number(coerce_number(scanner->token)));
    else if (scanner_at(scanner, "true") || scanner_at(scanner, "false"))
        set_token_take(scanner, TOKEN_LITERAL, value_new_bool(*start == 't'));
    else if (scanner_at(scanner, "none") || scanner_at(scanner, "null"))
        set_token_take(scanner, TOKEN_LITERAL, value_new_null());
}

static void scan_inside_tag(struct scanner *scanner)
{
    if (scan_tag_end(scanner))
        return;
    if (*scanner->cursor == '"' || *scanner->cursor == '\'')
        scan_string(scanner);
    else if (g_str_has_prefix(scanner->cursor, "r/"))
        scan_regex(scanner);
    else if (strchr(MARKS, *scanner->cursor))
        scan_mark(scanner);
    else
        scan_word(scanner);
}

void scanner_advance(struct scanner *scanner)
{
    if (scanner->in_tag)
        scanner->cursor = coerce_skip_space(scanner->cursor, scanner->end);
    if (scanner->error || scanner->cursor == scanner->end)
        set_token_take(scanner, TOKEN_END, NULL);
    else if (scanner->in_tag)
        scan_inside_tag(scanner);
    else
        scan_outside_tag(scanner);
}

bool scanner_at(const struct scanner *scanner, const char *word)
{
    return (scanner->kind == TOKEN_MARK || scanner->kind == TOKEN_NAME) && value_string_is(scanner->token, word);
}

bool scanner_accept(struct scanner *scanner, const char *word)
{
    if (!scanner_at(scanner, word))
        return false;
    scanner_advance(scanner);
    return true;
}

void scanner_expect(struct scanner *scanner, const char *word)
{
    if (scanner_accept(scanner, word))
        return;
    g_autofree char *quoted = g_strdup_printf("'%s'", word);
    scanner_fail_expecting(scanner, quoted);
}
