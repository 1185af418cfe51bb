#include "runner/versions/differences.h"

#include "core/json.h"
#include "core/phrase.h"
#include "runner/versions/observation.h"
#include "runner/versions/pairing.h"

#include <string.h>

enum { ID_DIGITS = 10, SUMMARY_SIDE_BYTES = 70, SUMMARY_BYTES = 170 };

/* One part of the observations, in each run of a side. An item is NULL where a run lacks it. */
struct part {
    const struct side_runs *runs;
    const struct value *items[ROUNDS_MAX];
};

struct search {
    GPtrArray *found;
    GHashTable *ids;
    enum difference_kind kind;
    enum text_kind text_kind;
    const char *at;
    bool breaks;
};

static void compare_parts(struct search *search, const char *field, const struct part *old, const struct part *new);

static struct part member_of(const struct part *part, const char *key)
{
    struct part member = {.runs = part->runs};

    for (size_t run = 0; run < part->runs->count; run++)
        member.items[run] = value_get(part->items[run], key);
    return member;
}

static char *quoted(const char *text, size_t bytes)
{
    g_autofree char *opening = text_opening(text, bytes);
    g_autoptr(Value) string = value_new_string(opening);
    bool is_plain = *opening && !strpbrk(opening, " \t\r\n");

    return is_plain || strchr("{[", *opening) ? g_steal_pointer(&opening) : json_print(string, JSON_COMPACT);
}

static char *summarise(const struct search *search, const struct difference *difference,
                       const struct text_change *change)
{
    const char *field = difference->field;
    g_autofree char *opening = text_opening(difference->new ? difference->new : difference->old, SUMMARY_BYTES);
    bool quotes_lines = change->is_scattered && MAX(strlen(change->old), strlen(change->new)) <= SUMMARY_SIDE_BYTES;
    size_t bytes = *change->removed && *change->added ? SUMMARY_SIDE_BYTES : SUMMARY_BYTES;
    g_autofree char *removed = quoted(quotes_lines ? change->old : change->removed, bytes);
    g_autofree char *added = quoted(quotes_lines ? change->new : change->added, bytes);
    bool is_whole = !difference->old || !difference->new;

    if (is_whole && search->kind == DIFFERENCE_RAISED)
        return g_strconcat(difference->new ? "now raises " : "no longer raises ", g_strdelimit(opening, "\n", ' '),
                           NULL);
    if (is_whole && search->kind == DIFFERENCE_WARNING)
        return g_strconcat(difference->new ? "now warns " : "no longer warns ", g_strdelimit(opening, "\n", ' '), NULL);
    if (change->reorders)
        return g_strdup_printf("%s: the order has changed", field);
    if (!*change->removed)
        return g_strdup_printf("%s: adds %s", field, added);
    return *change->added ? g_strdup_printf("%s: %s is now %s", field, removed, added)
                          : g_strdup_printf("%s: drops %s", field, removed);
}

static void found_free(void *data)
{
    struct found_difference *found = data;

    record_unref(found->difference);
    g_free(found->words);
    g_free(found);
}

static void add_change(struct search *search, const char *field, const struct text_change *change, bool has_old,
                       bool has_new)
{
    g_autofree char *words = g_strdup_printf("%zu %s%s", strlen(change->removed), change->removed, change->added);
    bool needs_label = search->kind == DIFFERENCE_OUTPUT && !change->is_noise && strlen(words) < TELLING_BYTES;
    g_autofree char *identity =
        g_strdup_printf("%s %s%s\n%d%d%d%d %s", difference_kind_names[search->kind], field,
                        needs_label ? change->label : "", has_old, has_new, search->breaks, change->is_noise, words);
    char *id = g_compute_checksum_for_string(G_CHECKSUM_SHA256, identity, -1);

    id[ID_DIGITS] = '\0';
    if (!g_hash_table_add(search->ids, id))
        return;
    struct difference *difference = RECORD_NEW(difference);
    struct found_difference found = {difference, g_steal_pointer(&words), change->is_noise};

    difference->id = g_strdup(id);
    difference->kind = search->kind;
    difference->breaks = search->breaks && !change->is_noise;
    difference->field = g_strdup(field);
    difference->old = has_old ? g_strdup(change->old) : NULL;
    difference->new = has_new ? g_strdup(change->new) : NULL;
    difference->at = g_strdup(search->at);
    difference->summary = summarise(search, difference, change);
    g_ptr_array_add(search->found, g_memdup2(&found, sizeof found));
}

/* `kept` owns the texts. Text is compared as it is only with text, so that "1" never passes for 1. */
static struct side_texts texts_of(const struct part *part, bool as_json, GPtrArray *kept)
{
    struct side_texts texts = {part->runs->count, .times = part->runs->times};

    for (size_t run = 0; run < texts.count; run++) {
        const struct value *item = part->items[run];

        if (item && (as_json || !value_string(item)))
            g_ptr_array_add(kept, (char *)(texts.texts[run] = json_print(item, JSON_COMPACT)));
        else
            texts.texts[run] = item ? value_string(item) : "";
    }
    return texts;
}

static void compare_as_text(struct search *search, const char *field, const struct part *old, const struct part *new)
{
    const struct value *before = old->items[0];
    const struct value *now = new->items[0];
    bool are_texts = value_string(before) && value_string(now);
    bool as_json = !are_texts && ((before && now) || !value_string_length(before ? before : now));
    g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func(g_free);
    struct side_texts old_texts = texts_of(old, as_json, kept);
    struct side_texts new_texts = texts_of(new, as_json, kept);
    g_autoptr(GPtrArray) changes = text_changes(&old_texts, &new_texts, are_texts ? search->text_kind : TEXT_WHOLE);

    EACH (const struct text_change, change, changes)
        add_change(search, field, change, before, now);
}

/* Compares what `describe` makes of each run's part. */
static void compare_described(struct search *search, const char *field, const struct part *old, const struct part *new,
                              struct value *(*describe)(const struct value *item, const void *data), const void *data)
{
    g_autoptr(Value) kept = value_new_list();
    struct part described[] = {*old, *new};

    for (struct part *part = described; part < described + G_N_ELEMENTS(described); part++)
        for (size_t run = 0; run < part->runs->count; run++)
            part->items[run] = value_append_take(kept, describe(part->items[run], data));
    if (!value_equal(described[0].items[0], described[1].items[0]))
        compare_as_text(search, field, &described[0], &described[1]);
}

static struct value *shared_keys(const struct value *map, const void *shared)
{
    g_autoptr(GString) keys = g_string_new(NULL);

    VALUE_EACH (member, value_is(map, VALUE_MAP) ? map : NULL)
        if (value_get(shared, value_key_at(map, member_index)))
            append_phrase(keys, "%s", value_key_at(map, member_index));
    return value_new_string(keys->str);
}

static void compare_member(struct search *search, const char *field, const char *key, const struct part *old,
                           const struct part *new)
{
    g_autofree char *inner = g_strconcat(field, *field ? "." : "", key, NULL);
    struct part old_member = member_of(old, key);
    struct part new_member = member_of(new, key);

    compare_parts(search, inner, &old_member, &new_member);
}

static void compare_maps(struct search *search, const char *field, const struct part *old, const struct part *new)
{
    g_autoptr(Value) all = value_copy(old->items[0]);
    g_autoptr(Value) shared = value_new_map();

    value_merge(all, new->items[0]);
    VALUE_EACH (member, all) {
        const char *key = value_key_at(all, member_index);

        compare_member(search, field, key, old, new);
        if (value_get(old->items[0], key) && value_get(new->items[0], key))
            value_set_bool(shared, key, true);
    }
    /* A model writes the members of its answer in the order of the schema, and that changes what it says. */
    if (search->kind == DIFFERENCE_REQUEST && g_str_has_suffix(field, "properties"))
        compare_described(search, field, old, new, shared_keys, shared);
}

/* The partner, in each run of a side, of every item of one list. */
typedef struct partners {
    const struct part *part;
    size_t *indexes[ROUNDS_MAX];
} Partners;

static struct partners partners_find(const struct value *list, const struct part *part)
{
    struct partners partners = {.part = part};

    for (size_t run = 0; run < part->runs->count; run++)
        partners.indexes[run] = pairing_find(list, value_is(part->items[run], VALUE_LIST) ? part->items[run] : NULL);
    return partners;
}

static void partners_clear(struct partners *partners)
{
    for (size_t run = 0; run < ROUNDS_MAX; run++)
        g_free(partners->indexes[run]);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Partners, partners_clear)

static struct part partner_of(const struct partners *partners, size_t index)
{
    struct part partner = {.runs = partners->part->runs};

    for (size_t run = 0; index != UNPAIRED && run < partner.runs->count; run++)
        partner.items[run] = value_at(partners->part->items[run], partners->indexes[run][index]);
    return partner;
}

/* Calls `compare` for each pair of items, and for each item that has no partner. An index is UNPAIRED for none. */
static void each_pair(struct search *search, const char *field, const struct part *old, const struct part *new,
                      void (*compare)(struct search *, const char *, const struct part *, const struct part *,
                                      size_t new_index))
{
    g_auto(Partners) olds = partners_find(old->items[0], old);
    g_auto(Partners) news = partners_find(new->items[0], new);
    g_autofree size_t *back = pairing_find(new->items[0], old->items[0]);
    g_autofree bool *taken = g_new0(bool, value_count(old->items[0]) + 1);

    for (size_t i = 0; i < value_count(new->items[0]); i++) {
        struct part before = partner_of(&olds, back[i]);
        struct part now = partner_of(&news, i);

        if (back[i] != UNPAIRED)
            taken[back[i]] = true;
        compare(search, field, &before, &now, i);
    }
    for (size_t i = 0; i < value_count(old->items[0]); i++) {
        struct part before = partner_of(&olds, i);

        if (!taken[i])
            compare(search, field, &before, &(struct part){.runs = new->runs}, UNPAIRED);
    }
}

static bool lengths_are_apart(const struct part *old, const struct part *new)
{
    for (size_t x = 0; x < old->runs->count; x++)
        for (size_t y = 0; y < new->runs->count; y++)
            if (value_count(old->items[x]) == value_count(new->items[y]))
                return false;
    return true;
}

static void compare_paired_item(struct search *search, const char *field, const struct part *old,
                                const struct part *new, size_t)
{
    if (old->items[0] && new->items[0])
        compare_parts(search, field, old, new);
}

static void compare_any_item(struct search *search, const char *field, const struct part *old, const struct part *new,
                             size_t)
{
    compare_parts(search, field, old, new);
}

/* The numbers of the list's items in the old side's first run. */
static struct value *order_of(const struct value *list, const void *first)
{
    g_autofree size_t *indexes = pairing_find(value_is(list, VALUE_LIST) ? list : NULL, first);
    g_autoptr(GString) order = g_string_new(NULL);
    size_t highest = 0;
    bool rises = true;

    for (size_t i = 0; value_is(list, VALUE_LIST) && i < value_count(list); i++) {
        if (indexes[i] == UNPAIRED)
            continue;
        append_phrase(order, "%zu", indexes[i] + 1);
        rises &= indexes[i] >= highest;
        highest = indexes[i];
    }
    return rises ? value_new_string("ordered") : value_new_format("reordered as %s", order->str);
}

static bool holds_container(const struct value *list)
{
    VALUE_EACH (item, list)
        if (value_is(item, VALUE_LIST) || value_is(item, VALUE_MAP) ||
            (value_string(item) && strchr(value_string(item), '\n')))
            return true;
    return false;
}

static void compare_parts(struct search *search, const char *field, const struct part *old, const struct part *new)
{
    const struct value *before = old->items[0];
    const struct value *now = new->items[0];

    if (value_is(before, VALUE_MAP) && value_is(now, VALUE_MAP)) {
        compare_maps(search, field, old, new);
    } else if (value_is(before, VALUE_LIST) && value_is(now, VALUE_LIST) &&
               (holds_container(before) || holds_container(now))) {
        g_autofree char *inner = g_strconcat(field, "[]", NULL);

        each_pair(search, inner, old, new, lengths_are_apart(old, new) ? compare_any_item : compare_paired_item);
        compare_described(search, field, old, new, order_of, before);
    } else if (before && now ? !value_equal(before, now) : before || now) {
        compare_as_text(search, field, old, new);
    }
}

static const struct value *places_of(const struct part *side, const char *key)
{
    return value_get(value_get(side->runs->observations[0], "at"), key);
}

static void compare_call(struct search *search, const char *, const struct part *old, const struct part *new,
                         size_t new_index)
{
    search->at = value_string(value_at(places_of(new, "calls"), new_index));
    if (old->items[0] && new->items[0])
        compare_parts(search, "", old, new);
}

static struct value *count_of(const struct value *calls, const void *)
{
    return value_new_number((double)value_count(calls));
}

static void compare_call_counts(struct search *search, const struct part *old, const struct part *new)
{
    size_t before = value_count(old->items[0]);
    size_t now = value_count(new->items[0]);

    search->kind = DIFFERENCE_CALLS;
    search->at = value_string(value_at(places_of(before > now ? old : new, "calls"), MIN(before, now)));
    compare_described(search, "calls to the model", old, new, count_of, NULL);
}

/* The members of a map whose keys only tell them apart. */
static void compare_each(struct search *search, const char *field, const char *key, const struct part *old,
                         const struct part *new)
{
    struct part olds = member_of(old, key);
    struct part news = member_of(new, key);
    g_autoptr(Value) all = value_new_map();

    value_merge(all, olds.items[0]);
    value_merge(all, news.items[0]);
    VALUE_EACH (member, all) {
        const char *name = value_key_at(all, member_index);
        struct part before = member_of(&olds, name);
        struct part now = member_of(&news, name);

        search->at = value_get_string(places_of(now.items[0] ? new : old, key), name);
        compare_parts(search, field, &before, &now);
    }
}

static bool has_found(const struct search *search, enum difference_kind kind)
{
    EACH (const struct found_difference, found, search->found)
        if (found->difference->kind == kind && !found->is_noise)
            return true;
    return false;
}

static bool raised_one_type(const struct value *old, const struct value *new)
{
    const char *before = text_of(old, "raised");
    size_t length = strcspn(before, ":");

    return strcspn(text_of(new, "raised"), ":") == length && strncmp(before, text_of(new, "raised"), length) == 0;
}

GPtrArray *differences_find(const struct side_runs *old_runs, const struct side_runs *new_runs)
{
    g_autoptr(GHashTable) ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct search search = {g_ptr_array_new_with_free_func(found_free), ids, DIFFERENCE_RAISED,
                            .text_kind = TEXT_WHOLE};
    struct part old = {.runs = old_runs};
    struct part new = {.runs = new_runs};

    memcpy(old.items, old_runs->observations, sizeof old.items);
    memcpy(new.items, new_runs->observations, sizeof new.items);
    struct part old_calls = member_of(&old, "calls");
    struct part new_calls = member_of(&new, "calls");

    search.breaks = !observation_failed(old.items[0]) && observation_failed(new.items[0]);
    search.at = value_string(places_of(value_get(new.items[0], "raised") ? &new : &old, "raised"));
    compare_member(&search, "", "raised", &old, &new);
    bool ended_apart = has_found(&search, DIFFERENCE_RAISED) && !raised_one_type(old.items[0], new.items[0]);
    search.at = NULL;
    search.kind = DIFFERENCE_EXIT;
    if (!ended_apart)
        compare_member(&search, "", "exit", &old, &new);

    search.breaks = false;
    search.kind = DIFFERENCE_REQUEST;
    search.text_kind = TEXT_LINES;
    each_pair(&search, "", &old_calls, &new_calls, compare_call);
    if (ended_apart)
        return search.found;
    compare_call_counts(&search, &old_calls, &new_calls);
    compare_each(&search, "connections", "refused", &old, &new);

    search.at = NULL;
    search.kind = DIFFERENCE_OUTPUT;
    compare_member(&search, "", "output", &old, &new);
    search.text_kind = TEXT_PRINTED;
    compare_member(&search, "", "stdout", &old, &new);
    compare_member(&search, "", "stderr", &old, &new);

    search.kind = DIFFERENCE_WARNING;
    search.text_kind = TEXT_WHOLE;
    compare_each(&search, "warning", "warnings", &old, &new);
    return search.found;
}

void side_runs_clear(struct side_runs *runs)
{
    while (runs->count)
        g_clear_pointer(&runs->observations[--runs->count], value_unref);
}
