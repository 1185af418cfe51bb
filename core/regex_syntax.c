#include "core/regex_syntax.h"

#include "core/text.h"

#include <string.h>

enum { GROUP_DEPTH_MAX = 200, CALLOUTS_MAX = 255, END = -1 };

#define SPACES "\\t-\\r \\x{a0}\\x{1680}\\x{2000}-\\x{200a}\\x{2028}\\x{2029}\\x{202f}\\x{205f}\\x{3000}\\x{feff}"
/* Spelled out, because ignoring case makes PCRE2's own \d, \w and \b go beyond ASCII. */
#define WORD "0-9A-Z_a-z"
#define BOUNDARY "(?-i:(?<=[" WORD "])(?![" WORD "])|(?<![" WORD "])(?=[" WORD "]))"
#define ANYTHING "\\d\\D"
#define NOT_LINE_END "[^\\n\\r\\x{2028}\\x{2029}]"
/* The last range is left open: its end depends on the mode. */
#define NON_DIGITS "\\x00-/:-"
#define NON_WORD "\\x00-/:-@\\[-\\^`{-\\x{17e}\\x{180}-\\x{2129}\\x{212b}-"
#define NON_SPACES                                                                                                     \
    "\\x00-\\x08\\x0e-\\x1f!-\\x{9f}\\x{a1}-\\x{167f}\\x{1681}-\\x{1fff}\\x{200b}-\\x{2027}\\x{202a}-\\x{202e}"        \
    "\\x{2030}-\\x{205e}\\x{2060}-\\x{2fff}\\x{3001}-\\x{fefe}\\x{ff00}-"

struct translation {
    const int *at; /* code units, or code points in Unicode mode, followed by END */
    unsigned flags;
    bool unicode;
    GString *out;
    GPtrArray *group_names; /* an item for each capturing group; NULL if it has no name */
    bool has_names;
    GPtrArray *lookbehinds;
    GError **error;
};

static bool refuse(struct translation *self, enum regex_error code, const char *why)
{
    g_set_error_literal(self->error, REGEX_ERROR, code, why);
    return false;
}

static bool invalid(struct translation *self, const char *why)
{
    return refuse(self, REGEX_ERROR_SYNTAX, why);
}

static bool is_one_of(int code, const char *set)
{
    return code > 0 && code < 0x80 && strchr(set, code);
}

static bool skip(struct translation *self, const char *text)
{
    size_t length = 0;

    for (; text[length]; length++)
        if (self->at[length] != text[length])
            return false;
    self->at += length;
    return true;
}

/* Reads up to `most` digits. Returns -1, having read nothing, if there are fewer than `least`. */
static int read_number(struct translation *self, int base, size_t least, size_t most)
{
    gint64 number = 0;
    size_t count = 0;

    for (; count < most && is_one_of(self->at[count], "0123456789abcdefABCDEF"); count++) {
        int digit = g_ascii_xdigit_value((char)self->at[count]);

        if (digit >= base)
            break;
        number = MIN(number * base + digit, G_MAXINT);
    }
    if (count < least)
        return -1;
    self->at += count;
    return (int)number;
}

/* Reads a name and the `closer` after it. Returns NULL if they are not there. */
static char *read_name(const int **at, int closer, const char *punctuation)
{
    g_autoptr(GString) name = g_string_new(NULL);

    for (; **at >= 0x80 || is_one_of(**at, punctuation) || (**at > 0 && g_ascii_isalnum(**at)); (*at)++)
        g_string_append_unichar(name, **at);
    if (**at != closer || !name->len || g_ascii_isdigit(name->str[0]))
        return NULL;
    (*at)++;
    return g_strdup(name->str);
}

static int group_number(const struct translation *self, const char *name)
{
    for (unsigned i = 0; name && i < self->group_names->len; i++)
        if (g_strcmp0(self->group_names->pdata[i], name) == 0)
            return (int)i + 1;
    return 0;
}

/* A reference may come before its group, and \2 is an octal escape unless there are two groups. */
static bool list_groups(struct translation *self)
{
    bool in_class = false;

    for (const int *at = self->at; *at != END; at++) {
        if (*at == '\\' && at[1] != END) {
            at++;
        } else if (*at == '[' || *at == ']') {
            in_class = *at == '[';
        } else if (!in_class && *at == '(' && at[1] != '?') {
            g_ptr_array_add(self->group_names, NULL);
        } else if (!in_class && *at == '(' && at[2] == '<' && !is_one_of(at[3], "=!")) {
            const int *start = at + 3;
            g_autofree char *name = read_name(&start, '>', "_$");

            if (!name || group_number(self, name))
                return invalid(self, name ? "two groups have the same name" : "a group's name is not valid");
            g_ptr_array_add(self->group_names, g_steal_pointer(&name));
            self->has_names = true;
        }
    }
    return true;
}

static void append_literal(GString *out, int code)
{
    if (code < 0x80 && g_ascii_isalpha(code))
        g_string_append_c(out, (char)code);
    else
        g_string_append_printf(out, "\\x{%x}", code);
}

static int read_unicode_escape(struct translation *self)
{
    if (self->unicode && skip(self, "{")) {
        int code = read_number(self, 16, 1, G_MAXSIZE);

        return skip(self, "}") && code <= 0x10FFFF ? code : -1;
    }
    int code = read_number(self, 16, 4, 4);
    const int *after = self->at;

    if (self->unicode && code >= 0xD800 && code < 0xDC00 && skip(self, "\\u")) {
        int low = read_number(self, 16, 4, 4);

        if (low >= 0xDC00 && low < 0xE000)
            return 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00);
        self->at = after;
    }
    return code;
}

/* Reads what follows a backslash, as one character. */
static bool read_escaped_character(struct translation *self, bool in_class, int *code)
{
    static const char letters[] = "bfnrtv";
    int letter = *self->at;

    if (letter == END)
        return invalid(self, "it ends with a backslash");
    if (is_one_of(letter, "01234567")) {
        *code = read_number(self, 8, 1, letter <= '3' ? 3 : 2);
        return !self->unicode || *code == 0 || invalid(self, "an escape is not valid");
    }
    self->at++;
    *code = -1;
    if (is_one_of(letter, letters))
        *code = (unsigned char)"\b\f\n\r\t\v"[strchr(letters, letter) - letters];
    else if (letter == 'x')
        *code = read_number(self, 16, 2, 2);
    else if (letter == 'u')
        *code = read_unicode_escape(self);
    else if (letter == 'c' &&
             (is_one_of(*self->at, G_CSET_a_2_z G_CSET_A_2_Z) || (in_class && is_one_of(*self->at, G_CSET_DIGITS "_"))))
        *code = *self->at++ % 32;
    if (*code >= 0)
        return true;
    if (self->unicode && !is_one_of(letter, "^$\\.*+?()[]{}|/") && !(in_class && letter == '-'))
        return invalid(self, "an escape is not valid");
    /* A \c that names no control code is a backslash and a c. */
    self->at -= letter == 'c';
    *code = letter == 'c' ? '\\' : letter;
    return true;
}

/* If an escape such as \d is next, reads it and appends what stands for it inside a class. */
static bool read_set(struct translation *self, GString *out)
{
    static const char letters[] = "dwsDWS";
    static const char *const members[] = {"0-9", WORD, (SPACES), NON_DIGITS, NON_WORD, (NON_SPACES)};
    int letter = self->at[0] == '\\' ? self->at[1] : END;

    if (is_one_of(letter, letters)) {
        /* These two are left out of NON_WORD, since PCRE2 takes them for another case of s and k. */
        if (letter == 'W' && !(self->flags & REGEX_IGNORE_CASE))
            g_string_append(out, "\\x{17f}\\x{212a}");
        g_string_append(out, members[strchr(letters, letter) - letters]);
        if (g_ascii_isupper(letter))
            g_string_append(out, self->unicode ? "\\x{10ffff}" : "\\x{ffff}");
    } else if (self->unicode && is_one_of(letter, "pP") && self->at[2] == '{') {
        const int *after = self->at + 3;
        g_autofree char *name = read_name(&after, '}', "_=");

        if (!name || !g_str_is_ascii(name))
            return false;
        g_string_append_printf(out, "\\%c{%s}", letter, strcmp(name, "Letter") == 0 ? "L" : name);
        self->at = after;
        return true;
    } else {
        return false;
    }
    self->at += 2;
    return true;
}

/* Appends one member of a class. `*code` is its character, or -1 for a set. */
static bool translate_member(struct translation *self, GString *out, int *code)
{
    *code = -1;
    if (read_set(self, out))
        return true;
    if (*self->at == END)
        return invalid(self, "a [ is not closed");
    *code = *self->at++;
    if (*code == '\\' && !read_escaped_character(self, true, code))
        return false;
    append_literal(out, *code);
    return true;
}

static bool translate_class(struct translation *self)
{
    /* PCRE2's own empty class fails even where it may occur no times. */
    if (skip(self, "]") || skip(self, "^]")) {
        g_string_append(self->out, self->at[-2] == '^' ? "[" ANYTHING "]" : "[^" ANYTHING "]");
        return true;
    }
    g_string_append(self->out, skip(self, "^") ? "[^" : "[");
    while (!skip(self, "]")) {
        int first;
        int last;

        if (!translate_member(self, self->out, &first))
            return false;
        if (self->at[0] != '-' || self->at[1] == ']')
            continue;
        self->at++;
        size_t dash = self->out->len;
        if (!translate_member(self, self->out, &last))
            return false;
        bool is_range = first >= 0 && last >= 0;
        if (is_range ? first > last : self->unicode)
            return invalid(self, "a range in a class is not valid");
        g_string_insert(self->out, (gssize)dash, is_range ? "-" : "\\-");
    }
    g_string_append_c(self->out, ']');
    return true;
}

static bool translate_reference(struct translation *self, int number)
{
    if (!number)
        return invalid(self, "\\k names no group");
    if (self->lookbehinds)
        return refuse(self, REGEX_ERROR_UNSUPPORTED, "a back reference together with a lookbehind of varying length");
    g_string_append_printf(self->out, "\\g{%d}", number);
    return true;
}

static bool translate_escape(struct translation *self)
{
    g_autoptr(GString) set = g_string_new(NULL);

    if (read_set(self, set)) {
        g_string_append_printf(self->out, "[%s]", set->str);
        return true;
    }
    const int *start = ++self->at;
    if (self->has_names && skip(self, "k")) {
        g_autofree char *name = skip(self, "<") ? read_name(&self->at, '>', "_$") : NULL;

        return translate_reference(self, group_number(self, name));
    }
    int code = *start == '0' ? -1 : read_number(self, 10, 1, G_MAXSIZE);
    if (code > 0 && (unsigned)code <= self->group_names->len)
        return translate_reference(self, code);
    self->at = start;
    if (!read_escaped_character(self, false, &code))
        return false;
    append_literal(self->out, code);
    return true;
}

struct quantifier {
    int least;
    int most; /* -1 for no bound */
};

/* Reads nothing and returns false if no quantifier is next. A brace that starts none is an ordinary character. */
static bool read_quantifier(struct translation *self, struct quantifier *quantifier)
{
    const int *start = self->at;

    if (is_one_of(*start, "*+?")) {
        *quantifier = (struct quantifier){.least = *start == '+', .most = *start == '?' ? 1 : -1};
        self->at++;
        return true;
    }
    if (!skip(self, "{"))
        return false;
    quantifier->least = read_number(self, 10, 1, G_MAXSIZE);
    quantifier->most = skip(self, ",") ? read_number(self, 10, 1, G_MAXSIZE) : quantifier->least;
    if (quantifier->least >= 0 && skip(self, "}"))
        return true;
    self->at = start;
    return false;
}

static bool translate_alternatives(struct translation *self, unsigned depth);

static bool translate_group_body(struct translation *self, const char *opening, unsigned depth)
{
    if (depth == GROUP_DEPTH_MAX)
        return refuse(self, REGEX_ERROR_UNSUPPORTED, "groups nested more than 200 deep");
    g_string_append(self->out, opening);
    if (!translate_alternatives(self, depth + 1))
        return false;
    g_string_append_c(self->out, ')');
    return skip(self, ")") || invalid(self, "a ( is not closed");
}

static bool translate_lookbehind(struct translation *self, bool negative, unsigned depth)
{
    size_t start = self->out->len;

    if (!self->lookbehinds)
        return translate_group_body(self, negative ? "(?<!" : "(?<=", depth);
    if (!translate_group_body(self, "(?:", depth))
        return false;
    g_ptr_array_add(self->lookbehinds, g_strdup(self->out->str + start));
    g_string_truncate(self->out, start);
    g_string_append_printf(self->out, "(?%c(?C%u))", negative ? '!' : '=', self->lookbehinds->len);
    return self->lookbehinds->len <= CALLOUTS_MAX || refuse(self, REGEX_ERROR_UNSUPPORTED, "more than 255 lookbehinds");
}

static bool translate_group(struct translation *self, unsigned depth)
{
    static const char *const openings[] = {"(?:", "(?=", "(?!"};

    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++)
        if (skip(self, openings[i]))
            return translate_group_body(self, openings[i], depth);
    if (skip(self, "(?<")) {
        g_free(read_name(&self->at, '>', "_$"));
    } else if (skip(self, "(?")) {
        while (is_one_of(*self->at, "ims-"))
            self->at++;
        if (*self->at == ':')
            return refuse(self, REGEX_ERROR_UNSUPPORTED, "flags on a group");
        return invalid(self, "JavaScript has no such (?...) group, and no inline flags");
    } else {
        self->at++;
    }
    return translate_group_body(self, "(", depth);
}

static bool translate_atom(struct translation *self, unsigned depth)
{
    if (*self->at == '(')
        return translate_group(self, depth);
    if (*self->at == '\\')
        return translate_escape(self);
    if (skip(self, "["))
        return translate_class(self);
    if (self->unicode && is_one_of(*self->at, "{}]"))
        return invalid(self, "a bracket stands alone");
    if (skip(self, "."))
        g_string_append(self->out, self->flags & REGEX_DOT_ALL ? "[" ANYTHING "]" : NOT_LINE_END);
    else
        append_literal(self->out, *self->at++);
    return true;
}

/* Reads what cannot be repeated and needs no more than a new spelling. */
static bool translate_mark(struct translation *self)
{
    bool multiline = self->flags & REGEX_MULTILINE;
    bool caseless = self->flags & REGEX_IGNORE_CASE;
    const char *const marks[][2] = {
        {"|", "|"},
        {"^", multiline ? "(?<!" NOT_LINE_END ")" : "\\A"},
        {"$", multiline ? "(?!" NOT_LINE_END ")" : "\\z"},
        {"\\b", caseless ? BOUNDARY : "\\b"},
        {"\\B", caseless ? "(?!" BOUNDARY ")" : "\\B"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        if (skip(self, marks[i][0])) {
            g_string_append(self->out, marks[i][1]);
            return true;
        }
    }
    return false;
}

static bool translate_term(struct translation *self, unsigned depth)
{
    struct quantifier quantifier;

    if (translate_mark(self))
        return true;
    if (skip(self, "(?<=") || skip(self, "(?<!"))
        return translate_lookbehind(self, self->at[-1] == '!', depth);
    if (read_quantifier(self, &quantifier))
        return invalid(self, "a quantifier has nothing to repeat");
    if (!translate_atom(self, depth))
        return false;
    if (!read_quantifier(self, &quantifier))
        return true;
    if (quantifier.most >= 0 && quantifier.most < quantifier.least)
        return invalid(self, "the numbers in {} are out of order");
    g_string_append_printf(self->out, quantifier.most < 0 ? "{%d,}" : "{%d,%d}", quantifier.least, quantifier.most);
    g_string_append(self->out, skip(self, "?") ? "?" : "");
    return true;
}

static bool translate_alternatives(struct translation *self, unsigned depth)
{
    while (*self->at != END && *self->at != ')')
        if (!translate_term(self, depth))
            return false;
    return true;
}

static int *decode(const char *pattern, size_t length, bool unicode)
{
    int *codes = g_new(int, length + 1);
    size_t count = 0;

    for (const char *end = pattern + length; pattern < end;) {
        int code = (int)text_next(&pattern, end);

        if (code > 0xFFFF && !unicode) {
            codes[count++] = 0xD800 + ((code - 0x10000) >> 10);
            code = 0xDC00 + (code & 0x3FF);
        }
        codes[count++] = code;
    }
    codes[count] = END;
    return codes;
}

char *regex_translate(const char *pattern, size_t length, unsigned flags, GPtrArray *lookbehinds, GError **error)
{
    g_autofree int *codes = decode(pattern, length, flags & REGEX_UNICODE);
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GPtrArray) group_names = g_ptr_array_new_with_free_func(g_free);
    struct translation self = {
        .at = codes,
        .flags = flags,
        .unicode = flags & REGEX_UNICODE,
        .out = out,
        .group_names = group_names,
        .lookbehinds = lookbehinds,
        .error = error,
    };

    bool valid = list_groups(&self) && translate_alternatives(&self, 0) &&
                 (*self.at == END || invalid(&self, "a ) closes nothing"));
    return valid ? g_strdup(out->str) : NULL;
}
