/* Lists, tuples, sets and dicts. A dict has a cell for each key that is known. */
#include "runner/lint/walk/walk.h"

/* Cells: what is held under no known position or key, and a chain of the keys of a dict. */
static const char others[] = "\1others";
static const char keys[] = "\1keys";
/* What was last assigned by subscript, to no known place. It is taken to have replaced all, as a loop would. */
static const char replaced[] = "\1replaced";

AbstractValue *sequence_new(struct walk *walk, AbstractValue *const *items, size_t count)
{
    return ABSTRACT_NEW(walk, ABSTRACT_SEQUENCE, .count = count,
                        .items = memory_copy(walk->memory, items, count * sizeof *items));
}

AbstractValue *sequence_of(struct walk *walk, AbstractValue *element)
{
    AbstractValue *sequence = ABSTRACT_NEW(walk, ABSTRACT_SEQUENCE, .vague = true);

    memory_keep(walk->memory, sequence, others, element);
    return sequence;
}

bool sequence_is_exact(const struct walk *walk, AbstractValue *sequence)
{
    return sequence->kind == ABSTRACT_SEQUENCE && !sequence->vague && !memory_get(walk->memory, sequence, others) &&
           !memory_get(walk->memory, sequence, replaced);
}

bool sequence_can_unroll(const struct walk *walk, AbstractValue *sequence)
{
    return sequence_is_exact(walk, sequence) && sequence->count && sequence->count <= UNROLLED_MAX &&
           walk_may_descend(walk);
}

AbstractValue *sequence_concatenate(struct walk *walk, AbstractValue *const *parts, size_t count)
{
    AbstractValue *items[ITEMS_MAX];
    AbstractValue *rest = NULL;
    size_t length = 0;

    for (size_t i = 0; i < count; i++) {
        if (rest || !sequence_is_exact(walk, parts[i]) || length + parts[i]->count > ITEMS_MAX) {
            rest = abstract_join(walk->memory, rest, container_element(walk, parts[i]));
            continue;
        }
        for (size_t item = 0; item < parts[i]->count; item++)
            items[length++] = parts[i]->items[item];
    }
    AbstractValue *sequence = sequence_new(walk, items, length);
    memory_keep(walk->memory, sequence, others, rest);
    return sequence;
}

AbstractValue *container_element(struct walk *walk, AbstractValue *container)
{
    AbstractValue *element = NULL;

    ABSTRACT_EACH (option, container) {
        AbstractValue *last = option->kind == ABSTRACT_SEQUENCE ? memory_get(walk->memory, option, replaced) : NULL;
        bool is_sequence = option->kind == ABSTRACT_SEQUENCE && !last;

        element = abstract_join(walk->memory, element, last);
        for (size_t i = 0; is_sequence && i < option->count; i++)
            element = abstract_join(walk->memory, element, option->items[i]);
        if (option != &abstract_none)
            element = abstract_join(walk->memory, element,
                                    is_sequence ? memory_get(walk->memory, option, others) : &abstract_unknown);
    }
    return element;
}

static const char *name_of_key(AbstractValue *key)
{
    return (key->kind == ABSTRACT_TEXT || key->kind == ABSTRACT_EXTERNAL) && !key->vague ? key->text : others;
}

AbstractValue *dict_values(struct walk *walk, AbstractValue *dict)
{
    AbstractValue *values = memory_get(walk->memory, dict, replaced);

    if (values)
        return abstract_join(walk->memory, values, &abstract_unknown);
    for (AbstractValue *key = memory_get(walk->memory, dict, keys); key; key = key->inner)
        values = abstract_join(walk->memory, values, memory_get(walk->memory, dict, key->text));
    return values;
}

AbstractValue *container_read(struct walk *walk, AbstractValue *container, AbstractValue *key)
{
    AbstractValue *last = memory_get(walk->memory, container, replaced);
    AbstractValue *item = NULL;

    if (container->kind == ABSTRACT_DICT) {
        const char *name = name_of_key(key);

        item = name == others ? dict_values(walk, container) : memory_get(walk->memory, container, name);
        if (!item && memory_get(walk->memory, container, others))
            item = last ? last : memory_get(walk->memory, container, others);
    } else if (container->kind == ABSTRACT_SEQUENCE) {
        bool is_known = key->kind == ABSTRACT_NUMBER && !key->vague;
        long position = key->number + (key->number < 0 && sequence_is_exact(walk, container) ? container->count : 0);

        if (is_known && position >= 0 && (size_t)position < container->count && !last)
            item = container->items[position];
        else
            item = container_element(walk, container);
    }
    return item ? item : &abstract_unknown;
}

static void add_other(struct walk *walk, AbstractValue *container, AbstractValue *value)
{
    memory_set(walk->memory, container, others,
               abstract_join(walk->memory, memory_get(walk->memory, container, others), value));
}

static void dict_write(struct walk *walk, AbstractValue *dict, const char *name, AbstractValue *value)
{
    AbstractValue *chain = memory_get(walk->memory, dict, keys);
    AbstractValue *key = chain;
    size_t count = 0;

    for (; key && !g_str_equal(key->text, name); key = key->inner)
        count++;
    if (count >= ITEMS_MAX && name != others) {
        dict_write(walk, dict, others, value);
        return;
    }
    if (!key)
        memory_keep(walk->memory, dict, keys, ABSTRACT_NEW(walk, ABSTRACT_TEXT, .text = name, .inner = chain));
    if (name == others)
        add_other(walk, dict, value);
    else
        memory_set(walk->memory, dict, name, value);
}

void container_write(struct walk *walk, AbstractValue *container, AbstractValue *key, AbstractValue *value)
{
    if (container->kind == ABSTRACT_DICT)
        dict_write(walk, container, name_of_key(key), value);
    if (container->kind == ABSTRACT_SEQUENCE || (container->kind == ABSTRACT_DICT && name_of_key(key) == others))
        memory_keep(walk->memory, container, replaced, value);
}

void dict_spread(struct walk *walk, AbstractValue *dict, const struct node *node, struct arguments *arguments)
{
    ABSTRACT_EACH (option, dict) {
        arguments->open |= option->kind != ABSTRACT_DICT || memory_get(walk->memory, option, others);
        for (AbstractValue *key = memory_get(walk->memory, option, keys); key; key = key->inner) {
            AbstractValue *value = memory_get(walk->memory, option, key->text);

            if (value && key->text != others)
                arguments_add(arguments, key->text, node, value);
        }
    }
}

void dict_merge(struct walk *walk, AbstractValue *dict, AbstractValue *other)
{
    ABSTRACT_EACH (option, other) {
        if (option->kind != ABSTRACT_DICT && option != &abstract_none)
            dict_write(walk, dict, others, &abstract_unknown);
        for (AbstractValue *key = memory_get(walk->memory, option, keys); key; key = key->inner) {
            AbstractValue *value = memory_get(walk->memory, option, key->text);

            if (value)
                dict_write(walk, dict, key->text, value);
        }
    }
}

static void dict_update(struct walk *walk, AbstractValue *dict, const struct arguments *arguments)
{
    ARGUMENT_EACH (argument, arguments) {
        if (argument->name)
            dict_write(walk, dict, argument->name, argument->value);
        else
            dict_merge(walk, dict, argument->value);
    }
    if (arguments->open)
        dict_write(walk, dict, others, &abstract_unknown);
}

AbstractValue *dict_of_keywords(struct walk *walk, const struct arguments *arguments)
{
    AbstractValue *dict = ABSTRACT_NEW(walk, ABSTRACT_DICT);

    dict_update(walk, dict, arguments);
    return dict;
}

static AbstractValue *dict_items(struct walk *walk, AbstractValue *dict)
{
    AbstractValue *pairs[ITEMS_MAX + 1];
    size_t first = G_N_ELEMENTS(pairs);

    for (AbstractValue *key = memory_get(walk->memory, dict, keys); key && first; key = key->inner) {
        AbstractValue *pair[] = {key, memory_get(walk->memory, dict, key->text)};
        if (pair[1])
            pairs[--first] = sequence_new(walk, pair, 2);
    }
    if (memory_get(walk->memory, dict, others))
        return sequence_of(walk,
                           sequence_new(walk, (AbstractValue *[]){&abstract_unknown, dict_values(walk, dict)}, 2));
    return sequence_new(walk, pairs + first, G_N_ELEMENTS(pairs) - first);
}

static AbstractValue *dict_call(struct walk *walk, AbstractValue *dict, const char *method,
                                const struct arguments *arguments)
{
    AbstractValue *key = arguments_get(arguments, NULL, 0);
    AbstractValue *otherwise = arguments_get(arguments, NULL, 1);

    if (key && word_in(method, "get pop setdefault")) {
        AbstractValue *value = container_read(walk, dict, key);
        bool is_certain = name_of_key(key) != others && memory_get(walk->memory, dict, key->text);

        if (!is_certain)
            value = abstract_join(walk->memory, value, otherwise ? otherwise : &abstract_none);
        if (*method == 's')
            container_write(walk, dict, key, value);
        else if (*method == 'p' && is_certain)
            memory_set(walk->memory, dict, key->text, NULL);
        return value;
    }
    if (g_str_equal(method, "update"))
        dict_update(walk, dict, arguments);
    if (g_str_equal(method, "values"))
        return sequence_of(walk, dict_values(walk, dict));
    return g_str_equal(method, "items") ? dict_items(walk, dict) : &abstract_unknown;
}

AbstractValue *container_call(struct walk *walk, AbstractValue *container, const char *method,
                              const struct arguments *arguments)
{
    AbstractValue *last = arguments->count ? arguments->items[arguments->count - 1].value : &abstract_unknown;

    if (g_str_equal(method, "copy") && container->kind == ABSTRACT_DICT)
        return dict_of_keywords(walk, &(struct arguments){.count = 1, .items = {{.value = container}}});
    if (container->kind == ABSTRACT_DICT)
        return dict_call(walk, container, method, arguments);
    if (g_str_equal(method, "copy"))
        return sequence_concatenate(walk, &container, 1);
    if (word_in(method, "append add insert"))
        add_other(walk, container, last);
    else if (word_in(method, "extend update"))
        add_other(walk, container, container_element(walk, last));
    return g_str_equal(method, "pop") ? container_read(walk, container, &abstract_unknown) : &abstract_unknown;
}
