/* Lists, tuples, sets and dicts. A dict has a cell for each key that is known. */
#include "runner/lint/walk.h"

#include <string.h>

/* Cells: what is held under no known position or key, and a chain of the keys of a dict. */
static const char others[] = "\1others";
static const char keys[] = "\1keys";
/* What was last assigned by subscript, to no known place. It is taken to have replaced all, as a loop would. */
static const char replaced[] = "\1replaced";

const struct thing *sequence_new(struct walk *walk, const struct thing *const *items, size_t count)
{
    return THING_NEW(walk->memory, THING_SEQUENCE, .count = count,
                     .items = memory_copy(walk->memory, items, count * sizeof *items));
}

const struct thing *sequence_of(struct walk *walk, const struct thing *element)
{
    const struct thing *sequence = THING_NEW(walk->memory, THING_SEQUENCE, .vague = true);

    memory_keep(walk->memory, sequence, others, element);
    return sequence;
}

bool sequence_is_exact(const struct walk *walk, const struct thing *sequence)
{
    return sequence->kind == THING_SEQUENCE && !sequence->vague && !memory_get(walk->memory, sequence, others) &&
           !memory_get(walk->memory, sequence, replaced);
}

bool sequence_can_unroll(const struct walk *walk, const struct thing *sequence)
{
    return sequence_is_exact(walk, sequence) && sequence->count && sequence->count <= UNROLLED_MAX &&
           walk_may_descend(walk);
}

const struct thing *sequence_concatenate(struct walk *walk, const struct thing *const *parts, size_t count)
{
    const struct thing *items[ITEMS_MAX];
    const struct thing *rest = NULL;
    size_t length = 0;

    for (size_t i = 0; i < count; i++) {
        if (rest || !sequence_is_exact(walk, parts[i]) || length + parts[i]->count > ITEMS_MAX) {
            rest = thing_join(walk->memory, rest, container_element(walk, parts[i]));
            continue;
        }
        for (size_t item = 0; item < parts[i]->count; item++)
            items[length++] = parts[i]->items[item];
    }
    const struct thing *sequence = sequence_new(walk, items, length);
    memory_keep(walk->memory, sequence, others, rest);
    return sequence;
}

const struct thing *container_element(struct walk *walk, const struct thing *container)
{
    const struct thing *element = NULL;

    THING_EACH (option, container) {
        const struct thing *last = option->kind == THING_SEQUENCE ? memory_get(walk->memory, option, replaced) : NULL;
        bool is_sequence = option->kind == THING_SEQUENCE && !last;

        element = thing_join(walk->memory, element, last);
        for (size_t i = 0; is_sequence && i < option->count; i++)
            element = thing_join(walk->memory, element, option->items[i]);
        if (option != &thing_none)
            element = thing_join(walk->memory, element,
                                 is_sequence ? memory_get(walk->memory, option, others) : &thing_unknown);
    }
    return element;
}

static const char *name_of_key(const struct thing *key)
{
    return (key->kind == THING_TEXT || key->kind == THING_EXTERNAL) && !key->vague ? key->text : others;
}

const struct thing *dict_values(struct walk *walk, const struct thing *dict)
{
    const struct thing *values = memory_get(walk->memory, dict, replaced);

    if (values)
        return thing_join(walk->memory, values, &thing_unknown);
    for (const struct thing *key = memory_get(walk->memory, dict, keys); key; key = key->inner)
        values = thing_join(walk->memory, values, memory_get(walk->memory, dict, key->text));
    return values;
}

const struct thing *container_read(struct walk *walk, const struct thing *container, const struct thing *key)
{
    const struct thing *item = NULL;

    if (container->kind == THING_DICT) {
        const char *name = name_of_key(key);

        item = name == others ? dict_values(walk, container) : memory_get(walk->memory, container, name);
        if (!item && memory_get(walk->memory, container, others))
            item =
                memory_get(walk->memory, container, memory_get(walk->memory, container, replaced) ? replaced : others);
    } else if (container->kind == THING_SEQUENCE) {
        bool is_known = key->kind == THING_NUMBER && !key->vague;
        long position = key->number + (key->number < 0 && sequence_is_exact(walk, container) ? container->count : 0);

        if (is_known && position >= 0 && (size_t)position < container->count &&
            !memory_get(walk->memory, container, replaced))
            item = container->items[position];
        else
            item = container_element(walk, container);
    }
    return item ? item : &thing_unknown;
}

static void add_other(struct walk *walk, const struct thing *container, const struct thing *thing)
{
    memory_set(walk->memory, container, others,
               thing_join(walk->memory, memory_get(walk->memory, container, others), thing));
}

static void dict_write(struct walk *walk, const struct thing *dict, const char *name, const struct thing *thing)
{
    const struct thing *chain = memory_get(walk->memory, dict, keys);
    const struct thing *key = chain;
    size_t count = 0;

    for (; key && !g_str_equal(key->text, name); key = key->inner)
        count++;
    if (count >= ITEMS_MAX && name != others) {
        dict_write(walk, dict, others, thing);
        return;
    }
    if (!key)
        memory_keep(walk->memory, dict, keys, THING_NEW(walk->memory, THING_TEXT, .text = name, .inner = chain));
    if (name == others)
        add_other(walk, dict, thing);
    else
        memory_set(walk->memory, dict, name, thing);
}

void container_write(struct walk *walk, const struct thing *container, const struct thing *key,
                     const struct thing *thing)
{
    if (container->kind == THING_DICT)
        dict_write(walk, container, name_of_key(key), thing);
    if (container->kind == THING_SEQUENCE || (container->kind == THING_DICT && name_of_key(key) == others))
        memory_keep(walk->memory, container, replaced, thing);
}

void dict_spread(struct walk *walk, const struct thing *dict, const struct node *node, struct arguments *arguments)
{
    THING_EACH (option, dict) {
        arguments->open |= option->kind != THING_DICT || memory_get(walk->memory, option, others);
        for (const struct thing *key = memory_get(walk->memory, option, keys); key; key = key->inner) {
            const struct thing *thing = memory_get(walk->memory, option, key->text);

            if (thing && key->text != others)
                arguments_add(arguments, key->text, node, thing);
        }
    }
}

void dict_merge(struct walk *walk, const struct thing *dict, const struct thing *other)
{
    THING_EACH (option, other) {
        if (option->kind != THING_DICT && option != &thing_none)
            dict_write(walk, dict, others, &thing_unknown);
        for (const struct thing *key = memory_get(walk->memory, option, keys); key; key = key->inner) {
            const struct thing *thing = memory_get(walk->memory, option, key->text);

            if (thing)
                dict_write(walk, dict, key->text, thing);
        }
    }
}

static void dict_update(struct walk *walk, const struct thing *dict, const struct arguments *arguments)
{
    for (size_t i = 0; i < arguments->count; i++) {
        if (arguments->items[i].name)
            dict_write(walk, dict, arguments->items[i].name, arguments->items[i].thing);
        else
            dict_merge(walk, dict, arguments->items[i].thing);
    }
    if (arguments->open)
        dict_write(walk, dict, others, &thing_unknown);
}

const struct thing *dict_of_keywords(struct walk *walk, const struct arguments *arguments)
{
    const struct thing *dict = THING_NEW(walk->memory, THING_DICT);

    dict_update(walk, dict, arguments);
    return dict;
}

static const struct thing *dict_items(struct walk *walk, const struct thing *dict)
{
    const struct thing *pairs[ITEMS_MAX + 1];
    size_t first = G_N_ELEMENTS(pairs);

    for (const struct thing *key = memory_get(walk->memory, dict, keys); key && first; key = key->inner) {
        const struct thing *pair[] = {key, memory_get(walk->memory, dict, key->text)};
        if (pair[1])
            pairs[--first] = sequence_new(walk, pair, 2);
    }
    if (memory_get(walk->memory, dict, others))
        return sequence_of(walk,
                           sequence_new(walk, (const struct thing *[]){&thing_unknown, dict_values(walk, dict)}, 2));
    return sequence_new(walk, pairs + first, G_N_ELEMENTS(pairs) - first);
}

static const struct thing *dict_call(struct walk *walk, const struct thing *dict, const char *method,
                                     const struct arguments *arguments)
{
    const struct thing *key = arguments_get(arguments, NULL, 0);
    const struct thing *otherwise = arguments_get(arguments, NULL, 1);

    if (key && word_in(method, "get pop setdefault")) {
        const struct thing *thing = container_read(walk, dict, key);
        bool is_certain = name_of_key(key) != others && memory_get(walk->memory, dict, key->text);

        if (!is_certain)
            thing = thing_join(walk->memory, thing, otherwise ? otherwise : &thing_none);
        if (*method == 's')
            container_write(walk, dict, key, thing);
        else if (*method == 'p' && is_certain)
            memory_set(walk->memory, dict, key->text, NULL);
        return thing;
    }
    if (g_str_equal(method, "update"))
        dict_update(walk, dict, arguments);
    if (g_str_equal(method, "values"))
        return sequence_of(walk, dict_values(walk, dict));
    return g_str_equal(method, "items") ? dict_items(walk, dict) : &thing_unknown;
}

const struct thing *container_call(struct walk *walk, const struct thing *container, const char *method,
                                   const struct arguments *arguments)
{
    const struct thing *last = arguments->count ? arguments->items[arguments->count - 1].thing : &thing_unknown;

    if (g_str_equal(method, "copy") && container->kind == THING_DICT)
        return dict_of_keywords(walk, &(struct arguments){.count = 1, .items = {{.thing = container}}});
    if (container->kind == THING_DICT)
        return dict_call(walk, container, method, arguments);
    if (g_str_equal(method, "copy"))
        return sequence_concatenate(walk, &container, 1);
    if (word_in(method, "append add insert"))
        add_other(walk, container, last);
    else if (word_in(method, "extend update"))
        add_other(walk, container, container_element(walk, last));
    return g_str_equal(method, "pop") ? container_read(walk, container, &thing_unknown) : &thing_unknown;
}
