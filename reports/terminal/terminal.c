#include "reports/terminal/terminal.h"

#include "core/secrets.h"
#include "core/text.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { COLUMNS_UNKNOWN = 80, COLUMNS_MIN = 20, WRAP_COLUMNS_MIN = 8 };

struct terminal {
    FILE *stream;
    GString *out;
    size_t columns;
    bool colour;
    size_t indent;
    size_t column;
};

size_t terminal_measure(FILE *stream)
{
    struct winsize size = {0};

    if (!isatty(fileno(stream)) || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return 0;
    ioctl(fileno(stream), TIOCGWINSZ, &size);
    return size.ws_col ? MAX(size.ws_col, COLUMNS_MIN) : COLUMNS_UNKNOWN;
}

bool terminal_in_github_actions(void)
{
    return g_strcmp0(g_getenv("GITHUB_ACTIONS"), "true") == 0;
}

struct terminal *terminal_new(FILE *stream)
{
    struct terminal *terminal = terminal_new_for_text(g_string_new(NULL));
    const char *no_colour = g_getenv("NO_COLOR");

    terminal->stream = stream;
    terminal->columns = terminal_measure(stream);
    terminal->colour = terminal->columns && !(no_colour && *no_colour);
    return terminal;
}

struct terminal *terminal_new_for_text(GString *out)
{
    struct terminal *terminal = g_new0(struct terminal, 1);

    terminal->out = out;
    return terminal;
}

/* The runner obeys nothing between stop-commands and its token, which the text cannot have guessed. */
void terminal_free(struct terminal *terminal)
{
    if (terminal->stream) {
        g_autoptr(GString) text = terminal->out;
        g_autoptr(GString) out = secrets_hide_output(text->str, text->len);
        bool like_a_command = terminal_in_github_actions() && (strstr(out->str, "::") || strstr(out->str, "##["));
        g_autofree char *token = like_a_command ? g_uuid_string_random() : NULL;

        if (token)
            fprintf(terminal->stream, "::stop-commands::%s\n", token);
        fwrite(out->str, 1, out->len, terminal->stream);
        if (token)
            fprintf(terminal->stream, "%s::%s::\n", terminal->column ? "\n" : "", token);
        fflush(terminal->stream);
    }
    g_free(terminal);
}

size_t terminal_columns(const struct terminal *terminal)
{
    return terminal->columns;
}

void terminal_indent(struct terminal *terminal, size_t column)
{
    terminal->indent = column;
}

static void end_line(struct terminal *terminal)
{
    g_string_append_c(terminal->out, '\n');
    terminal->column = 0;
}

static void put(struct terminal *terminal, enum style style, const char *text, size_t length)
{
    static const char *const codes[] = {
        [STYLE_STRONG] = "\033[1m",   [STYLE_FAINT] = "\033[2m",  [STYLE_GOOD] = "\033[32m",   [STYLE_BAD] = "\033[31m",
        [STYLE_WARNING] = "\033[33m", [STYLE_ERROR] = "\033[35m", [STYLE_NOTICE] = "\033[36m",
    };
    const char *code = terminal->colour ? codes[style] : NULL;

    if (!length)
        return;
    for (; terminal->column < terminal->indent; terminal->column++)
        g_string_append_c(terminal->out, ' ');
    if (code)
        g_string_append(terminal->out, code);
    g_string_append_len(terminal->out, text, length);
    if (code)
        g_string_append(terminal->out, "\033[0m");
    terminal->column += text_width(text, length);
}

size_t terminal_fit(const char *text, size_t length, size_t columns)
{
    const char *end = text + length;
    const char *space = NULL;
    const char *after_hyphen = NULL;
    const char *word = text, *next_word = text;
    size_t width = 0;

    for (const char *cursor = text; cursor < end;) {
        const char *start = cursor;
        if (start >= next_word) {
            word = start;
            next_word = start + text_word_length(start, end - start);
        }
        text_next(&cursor, end);
        if (*start == ' ' && start > text)
            space = start;
        width += text_width(start, cursor - start);
        if (width > columns && start > text)
            return (space ? space : after_hyphen ? after_hyphen : word > text ? word : start) - text;
        if (*start == '-' || *start == '/')
            after_hyphen = cursor;
    }
    return length;
}

static void put_wrapped(struct terminal *terminal, enum style style, const char *text, size_t length)
{
    size_t columns = MAX(terminal->columns, terminal->indent + WRAP_COLUMNS_MIN);

    while (length) {
        size_t used = MAX(terminal->column, terminal->indent);
        size_t room = columns - MIN(used, columns);
        size_t count = terminal_fit(text, length, room);
        bool splits_a_word = (count < length && text[count] != ' ') || text_width(text, count) > room;

        if (splits_a_word && used > terminal->indent)
            count = 0;
        put(terminal, style, text, count);
        if (count == length)
            return;
        end_line(terminal);
        count += text[count] == ' ';
        text += count;
        length -= count;
    }
}

static void write_lines(struct terminal *terminal, enum style style, const char *text, size_t length, bool wrap)
{
    g_autofree char *printable = text_printable(text, length);

    /* A tab has no width that could be counted on. */
    if (wrap)
        g_strdelimit(printable, "\t", ' ');
    for (const char *line = printable; *line;) {
        size_t count = strcspn(line, "\n");
        (wrap ? put_wrapped : put)(terminal, style, line, count);
        line += count;
        if (*line) {
            end_line(terminal);
            line++;
        }
    }
}

void terminal_write(struct terminal *terminal, enum style style, const char *text, size_t length)
{
    write_lines(terminal, style, text, length, terminal->columns > 0);
}

void terminal_write_unbroken(struct terminal *terminal, enum style style, const char *text, size_t length)
{
    write_lines(terminal, style, text, length, false);
}

void terminal_format(struct terminal *terminal, enum style style, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    terminal_write(terminal, style, text, strlen(text));
}
