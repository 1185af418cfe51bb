/* A claim's scripted replies, as docs/fixtures.md describes them. A script is never changed by use. */
#pragma once

#include "core/value.h"
#include "results/compare.h"

/* A script is a list of maps, each with `when` as a list. */
struct value *script_load(const struct value *replies, GError **error);

/* Returns the reply for a request, or NULL if none is left. `subject` is what `when` is looked for in. `uses` counts
 * how often each reply was given; it starts as an empty, zero-filling array of unsigned. */
const struct value *script_next(const struct value *script, const struct value *subject, GArray *uses);

/* The scenario in which the script leaves its replies to the stand-in, or SCENARIO_NONE. */
enum scenario script_stand_in(const struct value *script);

/* Lists the replies that were given less often than they are scripted, or never, each with its `number` from 1. `uses`
 * is NULL if no request came. The stand-in has no such replies. */
struct value *script_unused(const struct value *script, const GArray *uses);
