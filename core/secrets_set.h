/* What the secrets*.c files share. */
#pragma once

#include "core/secrets.h"

#include <string.h>

/* Long spellings are found by each piece of this length, so that a part of one is found too. */
enum { PIECE_BYTES = 8, FILTER_BYTES = 1 << 13 };
#define FILTER_BYTE(hash) ((hash) >> 19)
#define FILTER_BIT(hash) (1 << ((hash) & 7))

/* The more a secret looks like ordinary text, the more it takes to tell that a text means it. */
enum reach { REACH_AFTER_ITS_NAME, REACH_WHOLE_WORD, REACH_WHOLE, REACH_PARTS };

struct spelling {
    char *text;
    size_t length;
    enum reach reach;
    enum secrets_use last_use; /* it is hidden for this use and those before it */
    char *origin;              /* tells it from other secrets in a recording's key; or NULL */
};

struct piece {
    const struct spelling *spelling;
    size_t offset;
};

struct secrets {
    GHashTable *spellings; /* by text */
    GPtrArray *short_ones; /* those that have no piece */
    GHashTable *pieces;    /* piece_hash() to an array of struct piece */
    guint8 *filter;        /* a bit for each such hash; NULL while there are none */
    GPtrArray *included;
    GPtrArray *only_shown; /* included too, but in no key */
};

static inline unsigned piece_hash(const char *bytes)
{
    guint64 piece;

    memcpy(&piece, bytes, PIECE_BYTES);
    return piece * 0x9E3779B97F4A7C15U >> 32;
}

enum reach reach_of(const char *secret);

/* `origin` may be NULL. */
void secrets_add_for(struct secrets *secrets, const char *secret, enum secrets_use last_use, const char *origin);

/* Also knows DB_PASS and its kin. is_secret_name() cannot learn them, since recordings are found by what it masks. */
bool may_name_secret(const char *name);
/* Whether a secret is all that it could name, unlike `key` or `token`. */
bool names_password(const char *name);

/* Whether it has that many letters and digits in a row, with some of each. */
bool has_mixed_run(const char *text, size_t length, size_t least);
/* A setting such as 1 or false, whatever it is called. */
bool is_flag_word(const char *text);

/* Appends to the list what the text itself shows to be secrets. */
void secrets_find_in_text(const char *text, struct value *found);
