#include "runner/lint/thing.h"

#include <string.h>

enum { OPTIONS_MAX = 12 };

const struct thing thing_unknown = {.kind = THING_UNKNOWN};
const struct thing thing_gate = {.kind = THING_GATE};
const struct thing thing_none = {.kind = THING_NONE};
const struct thing thing_true = {.kind = THING_BOOL, .number = 1};
const struct thing thing_false = {.kind = THING_BOOL};

const struct thing *thing_option(const struct thing *thing, size_t index)
{
    if (thing && thing->kind == THING_EITHER)
        return index < thing->count ? thing->items[index] : NULL;
    return index ? NULL : thing;
}

const struct thing *thing_find(const struct thing *thing, enum thing_kind kind)
{
    THING_EACH (option, thing)
        if (option->kind == kind)
            return option;
    return NULL;
}

bool thing_is_opaque(const struct thing *thing)
{
    return thing->kind <= THING_METHOD;
}

const char *thing_name(const struct thing *thing)
{
    if (thing->kind == THING_CLASS || thing->kind == THING_FUNCTION)
        return thing->node->text;
    if (thing->kind != THING_EXTERNAL && thing->kind != THING_METHOD && thing->kind != THING_TYPE)
        return "";
    const char *dot = strrchr(thing->text, '.');
    return dot ? dot + 1 : thing->text;
}

bool thing_is_from(const struct thing *thing, const char *package)
{
    size_t length = strlen(package);

    return (thing->kind == THING_EXTERNAL || thing->kind == THING_FOREIGN) &&
           strncmp(thing->text, package, length) == 0 && (!thing->text[length] || thing->text[length] == '.');
}

const struct thing *thing_bool(bool truth)
{
    return truth ? &thing_true : &thing_false;
}

const struct thing *thing_truth(const struct thing *thing)
{
    switch (thing->kind) {
    case THING_EITHER:
        THING_EACH (option, thing)
            if (thing_truth(option) != thing_truth(thing->items[0]))
                return &thing_unknown;
        return thing_truth(thing->items[0]);
    case THING_NONE:
    case THING_BOOL:
    case THING_NUMBER:
        return thing->vague && !thing->number ? &thing_unknown : thing_bool(thing->number);
    case THING_VERDICT:
        return thing_truth(thing->inner);
    case THING_FUNCTION:
    case THING_CLASS:
    case THING_SESSION:
        return &thing_true;
    default:
        return &thing_unknown;
    }
}

const struct thing *thing_join(struct memory *memory, const struct thing *a, const struct thing *b)
{
    const struct thing *options[OPTIONS_MAX + 1];
    size_t count = 0;

    if (!a || !b || a == b)
        return a ? a : b;
    THING_EACH (option, a)
        options[count++] = option;
    size_t before = count;
    THING_EACH (option, b) {
        const struct thing *added = count < OPTIONS_MAX ? option : &thing_unknown;
        size_t i = 0;

        while (i < count && options[i] != added)
            i++;
        if (i == count && count <= OPTIONS_MAX)
            options[count++] = added;
    }
    if (count == before)
        return a;
    return THING_NEW(memory, THING_EITHER, .count = count,
                     .items = memory_copy(memory, options, count * sizeof *options));
}

bool word_in(const char *word, const char *words)
{
    size_t length = strlen(word);

    for (const char *at = words; length && (at = strstr(at, word)); at++)
        if ((at == words || at[-1] == ' ') && (!at[length] || at[length] == ' '))
            return true;
    return false;
}

bool text_mentions(const char *text, const char *phrases)
{
    g_autofree char *lower = g_ascii_strdown(text, -1);
    g_autofree char *copy = g_strdup(phrases);

    for (char *rest = copy, *phrase; (phrase = strsep(&rest, "|"));)
        if (strstr(lower, phrase))
            return true;
    return false;
}
