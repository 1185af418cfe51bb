/* Annotations, and the fields of a model. */
#pragma once

#include "runner/lint/walk.h"

struct field {
    const char *name;
    const struct node *node; /* a NODE_ANNOTATED */
    const struct thing *scope;
};

/* Of struct field, inherited ones first. Empty for anything but a class of the project. */
GArray *schema_fields(struct walk *walk, const struct thing *schema);
bool schema_has_member(struct walk *walk, const struct thing *schema, const char *name);
/* Whether it has a list, in a nested model too. */
bool schema_has_list(struct walk *walk, const struct thing *schema);

/* An annotation, which is never taken to be run. */
const struct thing *schema_read_type(struct walk *walk, const struct thing *scope, const struct node *annotation);
/* What a type is made of: Model for list[Model] or Model | None. */
const struct thing *schema_core(const struct thing *type);
/* Whether two types are known to differ. */
bool schema_differs(const struct thing *a, const struct thing *b);

const struct thing *field_type(struct walk *walk, const struct field *field);
bool field_is_optional(struct walk *walk, const struct field *field);
bool field_has_default(struct walk *walk, const struct field *field);
/* An option of its Field(), or NULL. */
const struct thing *field_option(struct walk *walk, const struct field *field, const char *name);
