/* Finds a set's secrets in texts and values, and puts the mark in their place. */
#include "core/secrets_set.h"
#include "core/text.h"

#include <string.h>

/* A part of a secret counts if it is long, or fairly long and like a key, or plainly cut off. */
enum { MIXED_PART_BYTES_MIN = 10, PART_BYTES_MIN = 20, NAME_BYTES_MAX = 32, ORIGIN_DIGITS = 16 };

struct match {
    size_t start;
    size_t end;
    const char *origin;
};

/* Where a plain word counts as a secret, besides after a secret's name. */
enum plain_words { PLAIN_NOWHERE, PLAIN_AS_WHOLE_TEXT, PLAIN_ANYWHERE };

struct search {
    const char *bytes;
    size_t length;
    enum secrets_use use;
    enum plain_words plain;
    GArray *matches; /* NULL until there is one */
};

static bool has_at(const struct search *search, size_t at, const char *text)
{
    return at <= search->length && search->length - at >= strlen(text) &&
           memcmp(search->bytes + at, text, strlen(text)) == 0;
}

static bool has_before(const struct search *search, size_t at, const char *text)
{
    return at >= strlen(text) && has_at(search, at - strlen(text), text);
}

static bool is_cut_off(const struct search *search, size_t start, size_t end)
{
    for (const char *const *sign = KEYS("…", "...", "***"); *sign; sign++)
        if (has_before(search, start, *sign) || has_at(search, end, *sign))
            return true;
    return false;
}

/* What comes before it may be an escape, such as \n or %20. */
static bool is_whole_word(const struct search *search, size_t start, size_t end)
{
    return (end == search->length || !g_ascii_isalnum(search->bytes[end])) &&
           (!start || !g_ascii_isalnum(search->bytes[start - 1]) || has_before(search, start - 1, "\\") ||
            (start > 2 && has_before(search, start - 2, "%")));
}

/* As in "password": "...", Bearer ..., the password is ... ?code=... and //user:...@. */
static bool follows_its_name(const struct search *search, size_t start, size_t end)
{
    size_t name_end = start;

    while (name_end && search->bytes[name_end - 1] && strchr(" \t\\\"':=", search->bytes[name_end - 1]))
        name_end--;
    name_end -= has_before(search, name_end, " is") ? strlen(" is") : 0;
    size_t name_length = MIN(name_end, NAME_BYTES_MAX);
    g_autofree char *name = g_strndup(search->bytes + name_end - name_length, name_length);

    if (search->plain == PLAIN_ANYWHERE || (search->plain == PLAIN_AS_WHOLE_TEXT && end - start == search->length))
        return true;
    return has_before(search, start, "code=") || (has_before(search, start, ":") && has_at(search, end, "@")) ||
           (name_length && g_ascii_isalnum(name[name_length - 1]) && may_name_secret(name));
}

static bool is_meant(const struct search *search, const struct spelling *spelling, size_t start, size_t end)
{
    size_t length = end - start;

    if (search->use != SECRETS_SHOWN)
        return length == spelling->length && search->use <= spelling->last_use;
    if (length < spelling->length)
        return spelling->reach == REACH_PARTS &&
               (length >= PART_BYTES_MIN || is_cut_off(search, start, end) ||
                (length >= MIXED_PART_BYTES_MIN && has_mixed_run(search->bytes + start, length, PIECE_BYTES / 2)));
    return spelling->reach >= REACH_WHOLE ||
           (is_whole_word(search, start, end) &&
            (spelling->reach == REACH_WHOLE_WORD || follows_its_name(search, start, end)));
}

static void consider(struct search *search, const struct spelling *spelling, size_t start, size_t end)
{
    if (!is_meant(search, spelling, start, end))
        return;
    if (!search->matches)
        search->matches = g_array_new(false, false, sizeof(struct match));
    g_array_append_vals(search->matches, &(struct match){start, end, spelling->origin}, 1);
}

static void follow_pieces(struct search *search, const GArray *pieces, size_t start)
{
    for (size_t i = 0; pieces && i < pieces->len; i++) {
        struct piece piece = g_array_index(pieces, struct piece, i);
        const char *wanted = piece.spelling->text + piece.offset;
        size_t length = 0;

        /* It has been followed from further left. */
        if (piece.offset && start && wanted[-1] == search->bytes[start - 1])
            continue;
        while (wanted[length] && start + length < search->length && wanted[length] == search->bytes[start + length])
            length++;
        if (length >= PIECE_BYTES)
            consider(search, piece.spelling, start, start + length);
    }
}

static void search_set(struct search *search, const struct secrets *secrets)
{
    const char *end = search->bytes + search->length;

    for (size_t at = 0; secrets->filter && at + PIECE_BYTES <= search->length; at++) {
        unsigned hash = piece_hash(search->bytes + at);

        if (secrets->filter[FILTER_BYTE(hash)] & FILTER_BIT(hash))
            follow_pieces(search, g_hash_table_lookup(secrets->pieces, GUINT_TO_POINTER(hash)), at);
    }
    for (size_t i = 0; i < secrets->short_ones->len; i++) {
        const struct spelling *spelling = secrets->short_ones->pdata[i];

        for (const char *at = search->bytes; (at = text_find(at, end - at, spelling->text, spelling->length)); at++)
            consider(search, spelling, at - search->bytes, at - search->bytes + spelling->length);
    }
    for (size_t i = 0; i < secrets->included->len; i++)
        search_set(search, secrets->included->pdata[i]);
    for (size_t i = 0; search->use == SECRETS_SHOWN && i < secrets->only_shown->len; i++)
        search_set(search, secrets->only_shown->pdata[i]);
}

/* From the left, the longest first, and then by origin, so that a key does not depend on the order of the sets. */
static int compare_matches(const void *one, const void *other)
{
    const struct match *a = one;
    const struct match *b = other;

    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->end != b->end ? (a->end > b->end ? -1 : 1) : g_strcmp0(b->origin, a->origin);
}

/* Sorts the matches, and makes one of those that overlap. */
static void join_matches(GArray *matches)
{
    struct match *all = &g_array_index(matches, struct match, 0);
    size_t last = 0;

    g_array_sort(matches, compare_matches);
    for (size_t i = 1; i < matches->len; i++) {
        if (all[i].start < all[last].end)
            all[last].end = MAX(all[last].end, all[i].end);
        else
            all[++last] = all[i];
    }
    g_array_set_size(matches, last + 1);
}

static void append_for_key(GString *out, const struct search *search)
{
    size_t copied = 0;

    for (size_t i = 0; i < search->matches->len; i++) {
        struct match match = g_array_index(search->matches, struct match, i);
        bool is_told_apart = match.origin && search->use == SECRETS_KEY;
        g_autofree char *digest =
            is_told_apart ? g_compute_checksum_for_string(G_CHECKSUM_SHA256, match.origin, -1) : NULL;

        g_string_append_len(out, search->bytes + copied, (gssize)(match.start - copied));
        g_string_append_printf(out, SECRET_MARK "%.*s", ORIGIN_DIGITS, digest ? digest : "");
        copied = match.end;
    }
    g_string_append_len(out, search->bytes + copied, (gssize)(search->length - copied));
}

/* What cannot be cut in two: a character, or in JSON an escape or a number. */
static size_t unit_length(const struct search *search, size_t at, bool is_json, bool in_string)
{
    const char *unit = search->bytes + at;
    bool is_number = is_json && !in_string && g_ascii_isdigit(*unit);
    size_t length = in_string && *unit == '\\' ? (has_at(search, at, "\\u") ? strlen("\\u0000") : 2) : 1;

    while (at + length < search->length &&
           (is_number ? g_ascii_isdigit(unit[length]) || unit[length] == '.' : (unit[length] & 0xC0) == 0x80))
        length++;
    return MIN(length, search->length - at);
}

/* JSON, also in lines or events, stays JSON: a number that is a secret becomes text, and one that has it inside stays.
 */
static void append_for_showing(GString *out, const struct search *search)
{
    const struct match *match = &g_array_index(search->matches, struct match, 0);
    const struct match *last = match + search->matches->len - 1;
    size_t first = 0;

    while (first < search->length && g_ascii_isspace(search->bytes[first]))
        first++;
    bool is_json = has_at(search, first, "{") || has_at(search, first, "[") || has_at(search, first, "data:") ||
                   has_at(search, first, "event:");
    bool in_string = false;
    const struct match *marked = NULL;

    for (size_t at = 0, length; at < search->length; at += length) {
        char start = search->bytes[at];

        length = unit_length(search, at, is_json, in_string);
        while (match < last && match->end <= at)
            match++;
        bool is_bare = is_json && !in_string;
        bool is_number = is_bare && g_ascii_isdigit(start) && match->start >= at && match->end <= at + length;
        bool is_syntax = (is_json && start == '"') || (is_bare && start && strchr("{}[]:, \n", start));
        bool is_hidden = match->start < at + length && at < match->end && !is_syntax &&
                         (!is_number || match->end - match->start == length);

        if (!is_hidden)
            g_string_append_len(out, search->bytes + at, (gssize)length);
        else if (marked != match)
            g_string_append(out, is_number ? "\"" SECRET_MARK "\"" : SECRET_MARK);
        marked = is_hidden ? match : NULL;
        in_string ^= is_json && start == '"';
    }
}

/* NULL if the bytes hold no secret. */
static GString *replace_secrets(const struct secrets *secrets, struct search search)
{
    if (search.length)
        search_set(&search, secrets);
    if (!search.matches)
        return NULL;
    GString *clean = g_string_sized_new(search.length);

    join_matches(search.matches);
    if (search.use == SECRETS_SHOWN)
        append_for_showing(clean, &search);
    else
        append_for_key(clean, &search);
    g_array_unref(search.matches);
    return clean;
}

GString *secrets_hide_for(const struct secrets *secrets, enum secrets_use use, const char *bytes, size_t length)
{
    GString *clean = replace_secrets(secrets, (struct search){.bytes = bytes, .length = length, .use = use});

    return clean ? clean : g_string_new_len(bytes, (gssize)length);
}

bool secrets_change(const struct secrets *secrets, enum secrets_use use, const char *bytes, size_t length)
{
    g_autoptr(GString) clean =
        secrets ? replace_secrets(secrets, (struct search){.bytes = bytes, .length = length, .use = use}) : NULL;

    return clean != NULL;
}

GString *secrets_hide_bytes(const struct secrets *secrets, const char *bytes, size_t length)
{
    return secrets_hide_for(secrets, SECRETS_SHOWN, bytes, length);
}

char *secrets_hide_text(const struct secrets *secrets, const char *text)
{
    return g_string_free(secrets_hide_bytes(secrets, text, strlen(text)), false);
}

static struct value *hide_string(const struct secrets *secrets, const struct value *item, enum plain_words plain)
{
    g_autoptr(GString) clean = replace_secrets(
        secrets, (struct search){.bytes = value_string(item), .length = value_string_length(item), .plain = plain});

    return clean ? value_new_bytes(clean->str, clean->len) : value_ref(item);
}

static struct value *hide_keys_take(const struct secrets *secrets, struct value *item)
{
    g_autoptr(Value) map = item;
    g_autoptr(GString) found = NULL;

    for (size_t i = 0; !found && value_key_at(map, i); i++)
        found = replace_secrets(secrets,
                                (struct search){.bytes = value_key_at(map, i), .length = strlen(value_key_at(map, i))});
    struct value *hidden = found ? value_new_map() : g_steal_pointer(&map);

    VALUE_EACH (member, map) {
        g_autofree char *key = secrets_hide_text(secrets, value_key_at(map, member_index));
        value_set(hidden, key, member);
    }
    return hidden;
}

/* A plain word is a secret only under a secret's name, which is slow to tell: so the word is looked for first. */
static struct value *hide_member(const struct secrets *secrets, const char *key, const struct value *member)
{
    g_autoptr(Value) hidden = hide_string(secrets, member, PLAIN_AS_WHOLE_TEXT);

    return hidden == member || (key && (may_name_secret(key) || g_str_equal(key, "code")))
               ? g_steal_pointer(&hidden)
               : hide_string(secrets, member, PLAIN_NOWHERE);
}

static bool is_digest_member(const char *key, const struct value *member)
{
    return key && value_string(member) && !value_string(member)[strspn(value_string(member), G_CSET_DIGITS "abcdef")] &&
           g_strv_contains(KEYS("digest", "terms", "run", "source"), key);
}

static struct value *hide_inside(const struct secrets *secrets, const struct value *item, bool is_report)
{
    struct value *hidden = value_ref(item);

    VALUE_EACH (member, item) {
        const char *key = value_key_at(item, member_index);

        if (value_count(member))
            value_update_take(&hidden, member_index, hide_inside(secrets, member, is_report));
        else if (value_string_length(member) && !(is_report && is_digest_member(key, member)))
            value_update_take(&hidden, member_index, hide_member(secrets, key, member));
    }
    return is_report ? hidden : hide_keys_take(secrets, hidden);
}

static bool is_empty(const struct secrets *secrets)
{
    return !g_hash_table_size(secrets->spellings) && !secrets->included->len && !secrets->only_shown->len;
}

struct value *secrets_hide(const struct secrets *secrets, const struct value *item)
{
    if (is_empty(secrets))
        return value_ref(item);
    return value_count(item) ? hide_inside(secrets, item, false) : hide_string(secrets, item, PLAIN_NOWHERE);
}

struct value *secrets_hide_report(const struct value *report)
{
    g_autoptr(Secrets) secrets = secrets_new();

    secrets_add_environment(secrets);
    return is_empty(secrets) ? value_ref(report) : hide_inside(secrets, report, true);
}

GString *secrets_hide_output(const char *bytes, size_t length)
{
    g_autoptr(Secrets) secrets = secrets_new();

    secrets_add_environment(secrets);
    return secrets_hide_bytes(secrets, bytes, length);
}

bool secrets_appear_in(const struct secrets *secrets, const struct value *item)
{
    g_autoptr(Value) hidden = hide_string(secrets, item, PLAIN_ANYWHERE);

    VALUE_EACH (member, item)
        if (secrets_appear_in(secrets, member))
            return true;
    return hidden != item;
}
