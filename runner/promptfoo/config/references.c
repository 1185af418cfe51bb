#include "runner/promptfoo/config/references.h"

#include "core/file.h"
#include "core/json_pointer.h"
#include "core/yaml.h"
#include "runner/promptfoo/config/source.h"

#include <string.h>

struct resolver {
    struct value *documents; /* by path */
    size_t added;
    GError **error;
};

struct position {
    const struct value *document;
    const char *path;
    unsigned depth;
    bool may_be_schema;
    bool is_borrowed; /* reached through a reference */
};

static struct value *resolve(struct resolver *resolver, const struct value *item, struct position at);

static bool enter_file(struct resolver *resolver, const struct value *reference, size_t length, struct position *at)
{
    g_autofree char *name = g_strndup(value_string(reference), length);
    g_autoptr(Value) written = value_set_place(value_new_string(name), value_place(reference));
    g_autofree char *path = file_beside(at->path, source_path(written));

    if (strstr(source_path(written), "://") || !g_file_test(path, G_FILE_TEST_EXISTS))
        return fail_at(resolver->error, value_place(reference), "$ref names '%s', which is not a local file", name);
    if (!value_get(resolver->documents, path)) {
        struct value *document = source_load(path, value_place(reference), resolver->error);
        if (!document)
            return false;
        value_set_take(resolver->documents, path, document);
    }
    at->document = value_get(resolver->documents, path);
    at->path = g_intern_string(path);
    return true;
}

static struct value *resolve_parts(struct resolver *resolver, const struct value *item, struct position at)
{
    g_autoptr(Value) result = value_ref(item);

    VALUE_EACH (part, item) {
        const char *key = value_key_at(item, part_index);
        struct position inside = at;

        if (!at.is_borrowed && value_count(part) == 0)
            continue;
        inside.may_be_schema =
            at.may_be_schema || (key && g_strv_contains(KEYS("value", "config", "options", "vars", "metadata"), key));
        struct value *resolved = resolve(resolver, part, inside);
        if (!resolved)
            return NULL;
        value_update_take(&result, part_index, resolved);
    }
    return g_steal_pointer(&result);
}

static struct value *resolve_reference(struct resolver *resolver, const struct value *item, struct position at)
{
    const struct value *reference = value_get(item, "$ref");
    const char *text = value_string(reference);
    size_t file_length = strcspn(text, "#");
    struct position there = at;

    if (at.may_be_schema && strstr(text, "://") && !source_reference(reference))
        return value_ref(item);
    if (file_length && !enter_file(resolver, reference, file_length, &there))
        return NULL;
    const char *fragment = text + file_length + (text[file_length] == '#');
    g_autofree char *pointer = g_uri_unescape_string(fragment, NULL);
    const struct value *target = json_pointer_follow(there.document, pointer ? pointer : fragment, NULL);
    if (at.may_be_schema && !file_length && (!target || target == at.document))
        return value_ref(item);
    if (!target) {
        fail_at(resolver->error, value_place(reference), "$ref '%s' points at nothing", text);
        return NULL;
    }
    there.is_borrowed = true;
    g_autoptr(Value) resolved = resolve(resolver, target, there);
    if (!value_is(resolved, VALUE_MAP) || value_count(item) == 1)
        return g_steal_pointer(&resolved);
    g_autoptr(Value) beside = resolve_parts(resolver, item, at);
    if (!beside)
        return NULL;
    struct value *merged = value_copy(resolved);
    value_merge(merged, beside);
    value_remove(merged, "$ref");
    return merged;
}

static struct value *resolve(struct resolver *resolver, const struct value *item, struct position at)
{
    enum { SIZE_OF_A_VALUE = 16 };

    resolver->added += at.is_borrowed ? SIZE_OF_A_VALUE + value_string_length(item) : 0;
    if (resolver->added > YAML_ALIAS_SIZE_MAX) {
        fail_at(resolver->error, value_place(item), "$ref expands past the limit of %d MB",
                YAML_ALIAS_SIZE_MAX / 1000 / 1000);
        return NULL;
    }
    if (++at.depth > VALUE_DEPTH_MAX + 1) {
        fail_at(resolver->error, value_place(item), "$ref goes round in a circle, or more than %d levels deep",
                VALUE_DEPTH_MAX);
        return NULL;
    }
    return value_get_string(item, "$ref") ? resolve_reference(resolver, item, at) : resolve_parts(resolver, item, at);
}

struct value *references_resolve(const struct value *document, const char *path, GError **error)
{
    g_autoptr(Value) documents = value_new_map();
    struct resolver resolver = {.documents = documents, .error = error};

    return resolve(&resolver, document, (struct position){.document = document, .path = path});
}
