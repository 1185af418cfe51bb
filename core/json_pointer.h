/* JSON pointers (RFC 6901). */
#pragma once

#include "core/value.h"

/* What the pointer names, or NULL. Each value that it leads to or through joins the set `passed`, if there is one. */
const struct value *json_pointer_follow(const struct value *node, const char *pointer, GHashTable *passed);
