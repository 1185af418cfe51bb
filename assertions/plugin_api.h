/* The program's side of stilltrue_plugin.h. */
#pragma once

#include "assertions/stilltrue_plugin.h"
#include "core/value.h"

extern const struct stilltrue_api plugin_api;

/* NULL is STILLTRUE_ABSENT. */
enum stilltrue_kind plugin_kind_of(const struct value *item);
