#include "runner/document/markup.h"

#include "core/text.h"

#include <string.h>

enum { HEADING_LEVEL_MAX = 6, RULE_LENGTH_MIN = 3, FENCE_LENGTH_MIN = 3, CODE_INDENT = 4 };

#define NO_BREAK_SPACE "\u00a0"

static size_t space_length(const char *text)
{
    if (*text == ' ' || *text == '\t' || *text == '\r')
        return 1;
    return strncmp(text, NO_BREAK_SPACE, 2) == 0 ? 2 : 0;
}

static struct span trim(const char *text, struct span span)
{
    while (span.start < span.end && space_length(text + span.start))
        span.start += space_length(text + span.start);
    while (span.end > span.start && g_ascii_isspace(text[span.end - 1]))
        span.end--;
    return span;
}

static size_t run_length(const char *text, char mark)
{
    return strspn(text, (char[]){mark, '\0'});
}

/* Skips what opens a quotation, a list item or a heading. */
static const char *skip_block_marks(const char *line, const char *end)
{
    while (line < end) {
        size_t length = strncmp(line, "•", strlen("•")) == 0 ? strlen("•") : strspn(line, ">#+*-");

        if (*line == ' ' || *line == '\t')
            line++;
        else if (length && (line + length >= end || space_length(line + length)))
            line += length;
        else
            break;
    }
    return MIN(line, end);
}

static bool is_rule(const char *text, struct span content)
{
    char mark = text[content.start];
    size_t length = content.end - content.start;

    return length >= RULE_LENGTH_MIN && strchr("-=*_", mark) &&
           strspn(text + content.start, (char[]){mark, ' ', '\0'}) >= length;
}

static GArray *split_lines(const GString *text)
{
    GArray *lines = g_array_new(false, false, sizeof(struct markup_line));

    for (size_t start = 0; start < text->len;) {
        const char *newline = memchr(text->str + start, '\n', text->len - start);
        struct markup_line line = {.text = {start, newline ? (size_t)(newline - text->str) : text->len}};

        line.content = trim(text->str, line.text);
        line.filler = line.content.start == line.content.end || is_rule(text->str, line.content);
        g_array_append_val(lines, line);
        start = line.text.end + 1;
    }
    return lines;
}

static bool line_is(const char *text, const struct markup_line *line, const char *word)
{
    return line->content.end - line->text.start == strlen(word) &&
           !strncmp(text + line->text.start, word, strlen(word));
}

/* These three return how many lines the block at `line` has, or 0 if none starts there. `left` lines are left. */

static size_t front_matter_length(const char *text, const struct markup_line *line, size_t left)
{
    const char *mark = line_is(text, line, "+++") ? "+++" : "---";

    /* A document may also start with a rule, which a blank line or an entry follows. */
    if (left < 2 || !line_is(text, line, mark) || line[1].filler || !strncmp(text + line[1].content.start, "##", 2))
        return 0;
    for (size_t i = 1; i < left; i++)
        if (line_is(text, line + i, mark) || line_is(text, line + i, "..."))
            return i + 1;
    return 0;
}

/* More than `left` if it is never closed. */
static size_t comment_length(const char *text, const struct markup_line *line, size_t left)
{
    if (strncmp(text + line->content.start, "<!--", 4) != 0)
        return 0;
    for (size_t i = 0; i < left; i++)
        if (text_find(text + line[i].text.start, line[i].text.end - line[i].text.start, "-->", 3))
            return i + 1;
    return left + 1;
}

/* More than `left` if it is never closed. */
static size_t fence_length(const char *text, const struct markup_line *line, size_t left)
{
    const char *end = text + line->content.end;
    const char *opening = skip_block_marks(text + line->content.start, end);
    size_t number = strspn(opening, G_CSET_DIGITS);

    if (number && strncmp(opening + number, ". ", 2) == 0)
        opening += number + 2;
    size_t marks = opening < end && (*opening == '`' || *opening == '~') ? run_length(opening, *opening) : 0;
    if (marks < FENCE_LENGTH_MIN || memchr(opening + marks, *opening, end - opening - marks))
        return 0;
    for (size_t i = 1; i < left; i++) {
        const char *closing = text + line[i].content.start;

        closing += strspn(closing, "> ");
        size_t count = run_length(closing, *opening);
        if (count >= marks && closing + count == text + line[i].content.end)
            return i + 1;
    }
    return left + 1;
}

static void read_heading(const char *text, struct markup_line *line, bool first, bool last)
{
    size_t marks = run_length(text + line->content.start, '#');
    const char *below = last ? "" : text + line[1].content.start;

    if (line->filler || line->content.start - line->text.start >= CODE_INDENT)
        return;
    if (marks && marks <= HEADING_LEVEL_MAX && space_length(text + line->content.start + marks)) {
        line->level = marks;
        line->content.start += marks;
        while (line->content.end > line->content.start && text[line->content.end - 1] == '#')
            line->content.end--;
        line->content = trim(text, line->content);
    } else if ((*below == '=' || *below == '-') && line[1].filler && (first || line[-1].filler)) {
        line->level = *below == '=' ? 1 : 2;
        line->underlined = true;
    }
}

GArray *markup_lines(const GString *text, const char *path, GError **error)
{
    g_autoptr(GArray) lines = split_lines(text);

    for (size_t i = 0; i < lines->len;) {
        struct markup_line *line = &g_array_index(lines, struct markup_line, i);
        size_t left = lines->len - i;
        size_t literal = i == 0 ? front_matter_length(text->str, line, left) : 0;

        if (!literal)
            literal = MAX(comment_length(text->str, line, left), fence_length(text->str, line, left));
        if (literal > left) {
            fail_at(error, (struct place){g_intern_string(path), i + 1, 1}, "this %s is never closed",
                    text->str[line->content.start] == '<' ? "comment" : "code fence");
            return NULL;
        }
        if (!literal)
            read_heading(text->str, line, i == 0, left == 1);
        for (size_t j = 0; j < literal; j++)
            line[j].literal = true;
        i += MAX(literal, 1);
    }
    return g_steal_pointer(&lines);
}

static void flag_code_spans(bool *is_code, const char *text, struct span line)
{
    const char *end = text + line.end;

    for (const char *opening = text + line.start; (opening = memchr(opening, '`', end - opening));) {
        const char *inside = opening + run_length(opening, '`');
        const char *closing = memchr(inside, '`', end - inside);

        if (!closing)
            return;
        memset(is_code + (inside - text), true, closing - inside);
        opening = closing + run_length(closing, '`');
    }
}

bool *markup_code(const GString *text, const GArray *lines)
{
    bool *is_code = g_new0(bool, text->len + 1);

    for (size_t i = 0; i < lines->len; i++) {
        const struct markup_line *line = &g_array_index(lines, struct markup_line, i);

        if (line->literal)
            memset(is_code + line->text.start, true, line->text.end - line->text.start);
        else
            flag_code_spans(is_code, text->str, line->text);
    }
    return is_code;
}

size_t markup_line_at(const GArray *lines, size_t offset)
{
    size_t low = 0;
    size_t high = lines->len;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (g_array_index(lines, struct markup_line, middle).text.start <= offset)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Word processors put these in place of what was typed. */
static gunichar as_typed(gunichar code)
{
    if (code == 0x2018 || code == 0x2019)
        return '\'';
    if (code == 0x201C || code == 0x201D)
        return '"';
    return code >= 0x2010 && code <= 0x2014 ? '-' : code;
}

/* The length of "](ADDRESS)" at `text`, or 0. Python's `table[key](argument)` is no link. */
static size_t link_target_length(const char *text)
{
    if (strncmp(text, "](", 2) != 0)
        return 0;
    size_t length = 2 + strcspn(text + 2, "()] ");
    bool address = memchr(text, '/', length) || memchr(text, '#', length) || g_strstr_len(text, length, ".md");
    return address && text[length] == ')' ? length + 1 : 0;
}

void markup_append_words(GString *words, const char *line, size_t length)
{
    const char *start = skip_block_marks(line, line + length);
    g_autofree char *copy = g_strndup(start, line + length - start);
    g_autoptr(GString) folded = g_str_is_ascii(copy) ? NULL : text_fold(copy, strlen(copy));
    bool parted = true;

    for (const char *c = folded ? folded->str : copy; *c; c = g_utf8_next_char(c)) {
        gunichar code = as_typed(g_utf8_get_char(c));
        size_t target = code == ']' ? link_target_length(c) : 0;

        if (target) {
            c += target - 1;
        } else if (g_unichar_isspace(code)) {
            parted = true;
        } else if (code >= 0x80 || !strchr("*_`~\\[]", (int)code)) {
            const char *previous = g_utf8_find_prev_char(words->str, words->str + words->len);

            if (parted && previous && g_unichar_isalnum(code) && g_unichar_isalnum(g_utf8_get_char(previous)))
                g_string_append_c(words, ' ');
            g_string_append_unichar(words, g_unichar_tolower(code));
            parted = false;
        }
    }
}

char *markup_words(const char *text, size_t length)
{
    g_autofree char *valid = g_utf8_make_valid(text, length);
    g_auto(GStrv) lines = g_strsplit(valid, "\n", -1);
    GString *words = g_string_new(NULL);

    for (char **line = lines; *line; line++)
        markup_append_words(words, *line, strlen(*line));
    return g_string_free(words, false);
}

char *markup_plain(const char *text, size_t length)
{
    GString *plain = g_string_sized_new(length);

    for (size_t i = 0; i < length; i++)
        if (text[i] != '*' && text[i] != '`')
            g_string_append_c(plain, text[i]);
    return g_strstrip(g_string_free(plain, false));
}
