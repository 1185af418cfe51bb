/* Annotations, and the fields of a model. */
#pragma once

#include "runner/lint/walk/walk.h"

struct schema_field {
    const char *name;
    const struct node *node; /* a NODE_ANNOTATED */
    AbstractValue *scope;
};

/* Of struct schema_field, inherited ones first. Empty for anything but a class of the project. */
GArray *schema_fields(struct walk *walk, AbstractValue *schema);
#define FIELD_EACH(each, walk, schema)                                                                                 \
    for (g_autoptr(GArray) each##_list = schema_fields(walk, schema); each##_list;                                     \
         g_array_unref(g_steal_pointer(&each##_list)))                                                                 \
        for (const struct schema_field *(each) = (void *)each##_list->data; each##_list->len--; (each)++)
bool schema_has_member(struct walk *walk, AbstractValue *schema, const char *name);
/* Whether it has a list, in a nested model too. */
bool schema_has_list(struct walk *walk, AbstractValue *schema);

/* An annotation, which is never taken to be run. */
AbstractValue *schema_read_type(struct walk *walk, AbstractValue *scope, const struct node *annotation);
/* What a type is made of: Model for list[Model] or Model | None. */
AbstractValue *schema_core(AbstractValue *type);
/* Whether two types are known to differ. */
bool schema_differs(AbstractValue *a, AbstractValue *b);

AbstractValue *field_type(struct walk *walk, const struct schema_field *field);
bool field_is_optional(struct walk *walk, const struct schema_field *field);
bool field_has_default(struct walk *walk, const struct schema_field *field);
/* An option of its Field(), or NULL. */
AbstractValue *field_option(struct walk *walk, const struct schema_field *field, const char *name);
