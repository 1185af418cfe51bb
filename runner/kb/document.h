/* The KB document: where its entries are, and what they say. */
#pragma once

#include "core/value.h"

typedef struct document Document;

struct document_entry {
    char *id;      /* such as "KB3" */
    char *title;   /* the rest of its heading */
    unsigned line; /* of its heading */
    char *digest;  /* of its text, stamps and line ends aside */
};

/* `headings` maps an entry's id to its heading, for entries that the document gives no number. Two entries with one
 * id are an error, and so is a document with none. */
struct document *document_load(const char *path, const struct value *headings, GError **error);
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
