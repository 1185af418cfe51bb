#include "core/env_tag.h"

#include <glib.h>
#include <string.h>

bool env_tag_find(const char *text, struct env_tag *tag)
{
    for (const char *open, *close; (open = strstr(text, "{{")) && (close = strstr(open, "}}")); text = close) {
        const char *inside = open + strspn(open, "{- ");
        if (!g_str_has_prefix(inside, "env.") && !g_str_has_prefix(inside, "env["))
            continue;
        const char *name = inside + strlen("env") + strspn(inside + strlen("env"), ".['\"");

        *tag = (struct env_tag){.start = open, .length = close + 2 - open};
        memcpy(tag->name, name, MIN(strcspn(name, " '\"|}.+~-"), sizeof tag->name - 1));
        return true;
    }
    return false;
}
