/* A claim's scripted replies, as docs/fixtures.md describes them. A script is never changed by use. */
#pragma once

#include "core/value.h"

struct script *script_load(const struct value *replies, GError **error);
void script_free(struct script *script);
