/* YAML 1.2 (core schema) with anchors and merge keys: the door to libyaml.
 *
 * `no` is text, `010` is 10, a date stays text. A duplicate key, an unknown tag, a second document and a key that is
 * not a scalar are errors. An alias shares the anchored value. An empty file gives a null value. */
#pragma once

#include "core/value.h"

/* How much aliases may add to a document, counting a value as one and text by its length. */
enum { YAML_ALIAS_SIZE_MAX = 100 * 1000 * 1000 };

/* `file` names the text in places and errors, and may be NULL. */
struct value *yaml_parse(const char *text, size_t length, const char *file, GError **error);
struct value *yaml_load(const char *path, GError **error);

/* Appends the value as a document in block style. Broken UTF-8 is written as U+FFFD. */
void yaml_append(GString *out, const struct value *item);
