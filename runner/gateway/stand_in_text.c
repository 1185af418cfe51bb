/* Makes a text for a simple pattern, by walking it. The walk skips what it does not know, so its result is tested. */
#include "runner/gateway/stand_in.h"

#include "core/regex.h"

#include <stdlib.h>
#include <string.h>

enum { BRANCHES_TRIED = 8, PATTERN_BYTES_MAX = 2000, TEXT_BYTES_MAX = 1 << 20 };

struct walk {
    const char *at;
    unsigned branch;  /* which alternative to take */
    unsigned variant; /* which characters to take, a digit for each class */
    size_t spare;     /* characters to add where a repeat allows */
};

/* Python's \- and the like are errors in the syntax that knows \p{L}. */
static struct regex *compile(const char *pattern, size_t length)
{
    return regex_new(pattern, length, g_strstr_len(pattern, length, "\\p") ? REGEX_UNICODE : REGEX_PLAIN, NULL);
}

static bool matches(const struct regex *regex, const char *text)
{
    bool found = false;

    return regex && regex_test(regex, text, strlen(text), &found, NULL) && found;
}

/* Appends a character that the class, escape or dot matches: a usual one, or else one that it names. */
static void add_member(struct walk *walk, const char *class, size_t length, GString *out)
{
    g_autoptr(Regex) regex = compile(class, length);
    g_autofree char *candidates = g_strdup_printf(
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ1234567890 _.\n\t%.*s", (int)length, class);
    g_autoptr(GString) members = g_string_new(NULL);

    for (const char *at = candidates; *at; at = g_utf8_next_char(at)) {
        char character[8] = {};
        g_unichar_to_utf8(g_utf8_get_char(at), character);
        if (matches(regex, character) && !strstr(members->str, character))
            g_string_append(members, character);
    }
    unsigned count = g_utf8_strlen(members->str, -1);
    if (count) {
        g_string_append_unichar(out, g_utf8_get_char(g_utf8_offset_to_pointer(members->str, walk->variant % count)));
        walk->variant /= count;
    }
}

static void skip_past(struct walk *walk, char mark)
{
    while (*walk->at && *walk->at != mark)
        walk->at += *walk->at == '\\' && walk->at[1] ? 2 : 1;
    walk->at += *walk->at != '\0';
}

static void add_alternative(struct walk *walk, GString *out);

static void add_group(struct walk *walk, GString *out)
{
    size_t length = out->len;
    bool looks_around = false;

    if (*walk->at == '?') {
        walk->at += 1 + (walk->at[1] == '<');
        looks_around = *walk->at == '=' || *walk->at == '!';
        walk->at += strcspn(walk->at, "=!:>");
        walk->at += *walk->at != '\0';
    }
    add_alternative(walk, out);
    walk->at += *walk->at == ')';
    if (looks_around)
        g_string_truncate(out, length);
}

static void add_atom(struct walk *walk, GString *out)
{
    const char *start = walk->at;

    walk->at = g_utf8_next_char(start);
    if (*start == '(') {
        add_group(walk, out);
    } else if (*start == '\\' && *walk->at && !g_ascii_isalnum(*walk->at)) {
        g_string_append_c(out, *walk->at++);
    } else if (strchr("[\\.", *start)) {
        if (*start == '[')
            skip_past(walk, ']');
        else if (*start == '\\' && g_ascii_tolower(*walk->at) == 'p')
            skip_past(walk, '}');
        else if (*start == '\\' && *walk->at)
            walk->at++;
        add_member(walk, start, walk->at - start, out);
    } else if (!strchr("^$", *start)) {
        g_string_append_len(out, start, walk->at - start);
    }
}

static void read_repeat(struct walk *walk, size_t *least, size_t *most)
{
    char mark = *walk->at;
    char *end;

    *least = *most = 1;
    if (mark == '{') {
        *least = *most = strtoul(walk->at + 1, &end, 10);
        if (*end == ',')
            *most = end[1] == '}' ? G_MAXSIZE : strtoul(end + 1, NULL, 10);
        skip_past(walk, '}');
    } else if (mark && strchr("*+?", mark)) {
        *least = mark == '+';
        *most = mark == '?' ? 1 : G_MAXSIZE;
        walk->at++;
    }
    walk->at += *walk->at == '?';
}

static void add_sequence(struct walk *walk, GString *out)
{
    while (*walk->at && !strchr("|)", *walk->at)) {
        g_autoptr(GString) atom = g_string_new(NULL);
        size_t spare = walk->spare, least, most;

        add_atom(walk, atom);
        read_repeat(walk, &least, &most);
        size_t width = g_utf8_strlen(atom->str, -1);
        if (least == 0)
            walk->spare = spare;
        for (size_t i = 0; width && out->len < TEXT_BYTES_MAX && (i < least || (i < most && walk->spare)); i++) {
            g_string_append(out, atom->str);
            walk->spare -= i < least ? 0 : MIN(width, walk->spare);
        }
    }
}

/* Takes the alternative that the walk asks for, or the last. */
static void add_alternative(struct walk *walk, GString *out)
{
    size_t length = out->len, spare = walk->spare;

    add_sequence(walk, out);
    for (unsigned i = 1; *walk->at == '|'; i++) {
        g_autoptr(GString) unused = g_string_new(NULL);
        struct walk other = {walk->at + 1, walk->branch, walk->variant, spare};

        add_sequence(&other, i <= walk->branch ? g_string_truncate(out, length) : unused);
        walk->at = other.at;
        if (i <= walk->branch)
            *walk = other;
    }
}

static void pad(GString *text, size_t least)
{
    for (size_t length = g_utf8_strlen(text->str, -1); length < least; length++)
        g_string_append_c(text, 'x');
}

char *stand_in_text(const char *pattern, const char *plain, size_t least, size_t most, unsigned variant)
{
    g_autoptr(GString) text = g_string_new_len(plain, MIN(strlen(plain), most));

    pad(text, least);
    if (!pattern || strlen(pattern) > PATTERN_BYTES_MAX || !g_utf8_validate(pattern, -1, NULL))
        return g_strdup(text->str);
    g_autoptr(Regex) regex = compile(pattern, strlen(pattern));

    for (unsigned i = 0; !matches(regex, text->str) || (size_t)g_utf8_strlen(text->str, -1) > most; i++) {
        struct walk walk = {pattern, (variant + i) % BRANCHES_TRIED, variant, 0}, longer = walk;

        if (i == BRANCHES_TRIED)
            return NULL;
        add_alternative(&walk, g_string_truncate(text, 0));
        longer.spare = least - MIN(least, (size_t)g_utf8_strlen(text->str, -1));
        add_alternative(&longer, g_string_truncate(text, 0));
        pad(text, least);
        if (!regex)
            break;
    }
    return g_strdup(text->str);
}
