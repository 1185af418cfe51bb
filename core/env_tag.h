/* Template tags that begin with an environment variable, such as {{ env.HOST }} or {{ env['HOST'] | default('x') }}.
 * They are filled in once, when a provider is made; other tags wait for a test's variables. */
#pragma once

#include <stddef.h>

struct env_tag {
    const char *start;
    size_t length;
    char name[128];
};

/* Finds the first in the text. */
bool env_tag_find(const char *text, struct env_tag *tag);
