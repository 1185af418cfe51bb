/* The cells of runner/lint/walk/abstract_value.h. Each write goes on a trail, so that a fork can undo it. */
#include "runner/lint/walk/abstract_value.h"

#include <string.h>

enum { BLOCK_BYTES = 256 << 10 };

struct cell {
    const void *owner;
    const char *name;
    AbstractValue *value;
    /* For the pass over changes that has this stamp. */
    size_t stamp;
    size_t paths;
    AbstractValue *joined;
};

struct change {
    struct cell *cell;
    AbstractValue *value;
};

struct memory {
    GPtrArray *blocks;
    char *free_space; /* in the block that is being filled */
    size_t free_bytes;
    GHashTable *cells;
    GArray *trail; /* of struct change, with the old values */
    size_t stamp;
};

static unsigned cell_hash(const void *key)
{
    const struct cell *cell = key;

    return g_str_hash(cell->name) * 31 + g_direct_hash(cell->owner);
}

static gboolean cell_equal(const void *a, const void *b)
{
    const struct cell *first = a;
    const struct cell *second = b;

    return first->owner == second->owner && g_str_equal(first->name, second->name);
}

struct memory *memory_new(void)
{
    struct memory *memory = g_new0(struct memory, 1);

    memory->blocks = g_ptr_array_new_with_free_func(g_free);
    memory->cells = g_hash_table_new(cell_hash, cell_equal);
    memory->trail = g_array_new(false, false, sizeof(struct change));
    return memory;
}

void memory_free(struct memory *memory)
{
    g_hash_table_unref(memory->cells);
    g_ptr_array_unref(memory->blocks);
    g_array_unref(memory->trail);
    g_free(memory);
}

void *memory_copy(struct memory *memory, const void *bytes, size_t size)
{
    size_t padded = (size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);

    if (!size)
        return NULL;
    if (padded > memory->free_bytes) {
        memory->free_bytes = MAX(padded, BLOCK_BYTES);
        memory->free_space = g_malloc(memory->free_bytes);
        g_ptr_array_add(memory->blocks, memory->free_space);
    }
    void *copy = memcpy(memory->free_space, bytes, size);
    memory->free_space += padded;
    memory->free_bytes -= padded;
    return copy;
}

const char *memory_format(struct memory *memory, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return memory_copy(memory, text, strlen(text) + 1);
}

AbstractValue *memory_get(const struct memory *memory, const void *owner, const char *name)
{
    const struct cell *cell = g_hash_table_lookup(memory->cells, &(struct cell){.owner = owner, .name = name});

    return cell ? cell->value : NULL;
}

static struct cell *cell_of(struct memory *memory, const void *owner, const char *name)
{
    struct cell wanted = {.owner = owner, .name = name};
    struct cell *cell = g_hash_table_lookup(memory->cells, &wanted);

    if (!cell) {
        cell = memory_copy(memory, &wanted, sizeof wanted);
        g_hash_table_add(memory->cells, cell);
    }
    return cell;
}

static void cell_set(struct memory *memory, struct cell *cell, AbstractValue *value)
{
    struct change old = {cell, cell->value};

    if (cell->value != value)
        g_array_append_val(memory->trail, old);
    cell->value = value;
}

void memory_set(struct memory *memory, const void *owner, const char *name, AbstractValue *value)
{
    cell_set(memory, cell_of(memory, owner, name), value);
}

void memory_keep(struct memory *memory, const void *owner, const char *name, AbstractValue *value)
{
    cell_of(memory, owner, name)->value = value;
}

void memory_gather(struct memory *memory, const void *owner, const char *name, AbstractValue *value)
{
    memory_keep(memory, owner, name, abstract_join(memory, memory_get(memory, owner, name), value));
}

struct fork fork_begin(struct memory *memory)
{
    return (struct fork){.memory = memory, .mark = memory->trail->len};
}

void fork_record(struct fork *fork)
{
    const GArray *trail = fork->memory->trail;
    size_t stamp = ++fork->memory->stamp;

    fork->paths++;
    for (size_t i = fork->mark; i < trail->len; i++) {
        struct cell *cell = g_array_index(trail, struct change, i).cell;
        struct change change = {cell, cell->value};

        if (!fork->changes)
            fork->changes = g_array_new(false, false, sizeof change);
        if (cell->stamp != stamp)
            g_array_append_val(fork->changes, change);
        cell->stamp = stamp;
    }
}

void fork_rewind(const struct fork *fork)
{
    const GArray *trail = fork->memory->trail;

    for (size_t i = trail->len; i > fork->mark; i--) {
        const struct change *old = &g_array_index(trail, struct change, i - 1);
        old->cell->value = old->value;
    }
    fork_commit(fork);
}

bool fork_join(struct fork *fork)
{
    g_autoptr(GArray) changes = g_steal_pointer(&fork->changes);
    struct memory *memory = fork->memory;
    size_t stamp = ++memory->stamp;

    /* With no path nothing runs on, and the state is left for an `except` to start from. */
    if (!fork->paths)
        return false;
    fork_rewind(fork);
    for (size_t i = 0; changes && i < changes->len; i++) {
        const struct change *change = &g_array_index(changes, struct change, i);
        struct cell *cell = change->cell;
        bool first = cell->stamp != stamp;

        cell->joined = abstract_join(memory, first ? NULL : cell->joined, change->value);
        cell->paths = first ? 1 : cell->paths + 1;
        cell->stamp = stamp;
    }
    for (size_t i = 0; changes && i < changes->len; i++) {
        struct cell *cell = g_array_index(changes, struct change, i).cell;

        if (cell->stamp == stamp)
            cell_set(memory, cell, abstract_join(memory, cell->paths < fork->paths ? cell->value : NULL, cell->joined));
        cell->stamp = 0;
    }
    return true;
}

void fork_commit(const struct fork *fork)
{
    g_array_set_size(fork->memory->trail, fork->mark);
}
