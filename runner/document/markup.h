/* As much Markdown as it takes to find entries and words, in a document that may also be plain text. */
#pragma once

#include "core/diagnostic.h"

/* Bytes of a text: from `start` up to, but without, `end`. */
struct span {
    size_t start;
    size_t end;
};

struct markup_line {
    struct span text;    /* without the line end */
    struct span content; /* without heading marks and the space around it */
    unsigned level;      /* of a heading, else 0 */
    bool underlined;     /* the heading is made by a rule below it */
    bool literal;        /* in front matter, a code fence or a comment */
    bool filler;         /* blank, or a rule such as --- */
};

/* Splits text with LF line ends into an array of struct markup_line. A fence that is never closed is an error, since
 * it would hide everything after it. `path` names the text in that error. */
GArray *markup_lines(const GString *text, const char *path, GError **error);

/* Returns a flag for each byte of the text: whether it is in a literal line or between backticks. */
bool *markup_code(const GString *text, const GArray *lines);

/* The index of the line that holds `offset`. */
size_t markup_line_at(const GArray *lines, size_t offset);

/* Appends one line in the form in which words are compared: without marks, in folded case, and with a space only
 * where it parts two words. The result is the same wherever the lines were broken. */
void markup_append_words(GString *words, const char *line, size_t length);

/* The same for any number of lines. */
char *markup_words(const char *text, size_t length);

/* A heading as it reads: without emphasis and code marks. */
char *markup_plain(const char *text, size_t length);
