/* Pairs the items of two lists by their content, since concurrent calls arrive in any order. */
#pragma once

#include "core/value.h"

#include <stdint.h>

#define UNPAIRED SIZE_MAX

/* Returns for each item of `first` the index of its partner in `second`, or UNPAIRED. Equal items are paired in order,
 * and then those that share most words, until one list has none left. */
size_t *pairing_find(const struct value *first, const struct value *second);
