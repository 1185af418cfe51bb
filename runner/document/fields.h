/* The labelled fields of an entry: its date, its verdict and its citation, in whatever markup the document uses. */
#pragma once

#include "runner/document/markup.h"

struct field {
    bool present;
    struct span whole; /* the label with its marks, and the value */
    struct span word;  /* of the label alone */
    struct span value; /* empty where the label stands alone */
};

enum citation {
    CITATION_REF = 1 << 0,
    CITATION_VERIFIED = 1 << 1,
    CITATION_OBSERVED = 1 << 2,
};

struct fields {
    struct field date;    /* Last-validated */
    struct field verdict; /* only one that a stamp wrote */
    unsigned citations;   /* enum citation */
};

typedef struct field_finder FieldFinder;

/* Finds fields in `text`, except in its literal lines and in code spans. The text is borrowed. */
struct field_finder *field_finder_new(const GString *text, const GArray *lines);
void field_finder_free(struct field_finder *finder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FieldFinder, field_finder_free)

struct fields field_finder_read(const struct field_finder *finder, struct span entry);

/* The first Last-validated field that starts a line or follows another field, and so is not part of a sentence. */
struct field field_finder_next_date(const struct field_finder *finder, struct span within);

/* The version after "tested against". */
struct field field_finder_tested_against(const struct field_finder *finder, struct span header);

/* Whether the text is a verdict as stamps write it: "regressed on mellea 0.8.0 (model NAME, recorded DATE)". */
bool field_is_verdict(const char *text);

/* Reads a date in any of the spellings that are found. Fails for one that says no certain day, such as 03/04/2026. */
bool field_parse_date(const char *text, size_t length, GDate *date);

/* Today, in UTC. */
GDate field_today(void);
