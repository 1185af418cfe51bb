#include "core/json_pointer.h"

const struct value *json_pointer_follow(const struct value *node, const char *pointer, GHashTable *passed)
{
    if (*pointer != '/')
        return *pointer ? NULL : node;
    g_auto(GStrv) steps = g_strsplit(pointer, "/", -1);

    for (size_t i = 1; node && steps[i]; i++) {
        g_autoptr(GString) key = g_string_new(steps[i]);
        guint64 index;

        g_string_replace(key, "~1", "/", 0);
        g_string_replace(key, "~0", "~", 0);
        if (value_is(node, VALUE_LIST) && g_ascii_string_to_unsigned(key->str, 10, 0, G_MAXUINT, &index, NULL))
            node = value_at(node, index);
        else
            node = value_get(node, key->str);
        if (passed)
            g_hash_table_add(passed, (void *)node);
    }
    return node;
}
