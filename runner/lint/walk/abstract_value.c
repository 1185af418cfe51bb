#include "runner/lint/walk/subject.h"

#include <string.h>

enum { OPTIONS_MAX = 12 };

AbstractValue abstract_unknown = {.kind = ABSTRACT_UNKNOWN};
AbstractValue abstract_gate = {.kind = ABSTRACT_GATE};
AbstractValue abstract_none = {.kind = ABSTRACT_NONE};
AbstractValue abstract_true = {.kind = ABSTRACT_BOOL, .number = 1};
AbstractValue abstract_false = {.kind = ABSTRACT_BOOL};

AbstractValue *or_unknown(AbstractValue *value)
{
    return value ? value : &abstract_unknown;
}

AbstractValue *abstract_option(AbstractValue *value, size_t index)
{
    if (value && value->kind == ABSTRACT_EITHER)
        return index < value->count ? value->items[index] : NULL;
    return index ? NULL : value;
}

AbstractValue *abstract_find(AbstractValue *value, enum abstract_kind kind)
{
    ABSTRACT_EACH (option, value)
        if (option->kind == kind)
            return option;
    return NULL;
}

bool abstract_is_opaque(AbstractValue *value)
{
    return value->kind <= ABSTRACT_METHOD;
}

bool abstract_is_type(AbstractValue *value)
{
    return value->kind == ABSTRACT_EXTERNAL || value->kind == ABSTRACT_CLASS || value->kind == ABSTRACT_TYPE;
}

const char *abstract_name(AbstractValue *value)
{
    if (value->kind == ABSTRACT_CLASS || value->kind == ABSTRACT_FUNCTION)
        return value->node->text;
    if (value->kind != ABSTRACT_EXTERNAL && value->kind != ABSTRACT_METHOD && value->kind != ABSTRACT_TYPE)
        return "";
    const char *dot = strrchr(value->text, '.');
    return dot ? dot + 1 : value->text;
}

bool abstract_is_from(AbstractValue *value, const char *package)
{
    size_t length = strlen(package);

    return (value->kind == ABSTRACT_EXTERNAL || value->kind == ABSTRACT_FOREIGN) &&
           strncmp(value->text, package, length) == 0 && (!value->text[length] || value->text[length] == '.');
}

AbstractValue *abstract_bool(bool truth)
{
    return truth ? &abstract_true : &abstract_false;
}

AbstractValue *abstract_truth(AbstractValue *value)
{
    if (value->kind == ABSTRACT_EITHER) {
        ABSTRACT_EACH (option, value)
            if (abstract_truth(option) != abstract_truth(value->items[0]))
                return &abstract_unknown;
        return abstract_truth(value->items[0]);
    }
    if (value->kind == ABSTRACT_NONE || value->kind == ABSTRACT_BOOL || value->kind == ABSTRACT_NUMBER)
        return value->vague && !value->number ? &abstract_unknown : abstract_bool(value->number);
    if (value->kind == ABSTRACT_SUBJECT)
        return subject_truth(value);
    return value->kind == ABSTRACT_FUNCTION || value->kind == ABSTRACT_CLASS ? &abstract_true : &abstract_unknown;
}

AbstractValue *abstract_join(struct memory *memory, AbstractValue *a, AbstractValue *b)
{
    AbstractValue *options[OPTIONS_MAX + 1];
    size_t count = 0;

    if (!a || !b || a == b)
        return a ? a : b;
    ABSTRACT_EACH (option, a)
        options[count++] = option;
    size_t before = count;
    ABSTRACT_EACH (option, b) {
        AbstractValue *added = count < OPTIONS_MAX ? option : &abstract_unknown;
        size_t i = 0;

        while (i < count && options[i] != added)
            i++;
        if (i == count && count <= OPTIONS_MAX)
            options[count++] = added;
    }
    if (count == before)
        return a;
    AbstractValue either = {ABSTRACT_EITHER, .count = count,
                            .items = memory_copy(memory, options, count * sizeof *options)};
    return memory_copy(memory, &either, sizeof either);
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
