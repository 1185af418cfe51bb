/* The KB document: where its entries are, and what they say. */
#pragma once

#include "core/value.h"
#include "runner/document/fields.h"

typedef struct document Document;

struct document_entry {
    char *id;         /* such as "KB3" */
    char *title;      /* the rest of its heading */
    unsigned line;    /* of its heading */
    char *digest;     /* of its text, stamps and line ends aside */
    struct span text; /* in document_text(), from its heading to its last word */
    struct fields fields;
};

/* An entry starts at a line "KB<n>: ...", outside front matter, code fences and comments. It ends at the next entry,
 * or at a heading that is not below its own.
 *
 * `headings` maps an entry's id to its heading, for entries that the document gives no number. Two entries with one
 * id are an error, and so are a document with none and a code fence that is never closed. */
struct document *document_load(const char *path, const struct value *headings, GError **error);
/* What document_load() would give if the file held `bytes`, or NULL. */
struct document *document_with_bytes(const struct document *document, const GString *bytes);
void document_free(struct document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_free)

const char *document_path(const struct document *document);
/* The first line of text before the entries, without marks or stamps. It may be empty. */
const char *document_title(const struct document *document);

/* In the document's order; NULL past the last. */
const struct document_entry *document_entry_at(const struct document *document, size_t index);
const struct document_entry *document_find(const struct document *document, const char *id);

/* Returns the first line on which the entry says `words`, or 0. Markdown marks, letter case and line breaks are
 * ignored. */
unsigned document_says(const struct document *document, const struct document_entry *entry, const char *words);

/* The values of the entry's Last-validated and Verdict, as "DATE | VERDICT". Either may be empty. */
char *document_stamp(const struct document *document, const struct document_entry *entry);

/* The text of a line, counted from 1, without the space around it. NULL if there is no such line. */
char *document_line(const struct document *document, unsigned line);

/* The file as it was read, and as file_read_text() gives it. Spans are positions in the text. */
const GString *document_bytes(const struct document *document);
const GString *document_text(const struct document *document);

/* The version after "tested against" before the first entry. It is empty if there is none. */
struct span document_tested_against(const struct document *document);

/* Whether a Last-validated field follows an entry without belonging to one: the sign of an entry without a number,
 * whose heading was not given. */
bool document_has_unknown_entry(const struct document *document);
