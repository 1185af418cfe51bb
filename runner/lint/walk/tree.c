#include "runner/lint/walk/tree.h"

#include <string.h>

static unsigned read_number(char **cursor)
{
    unsigned number = 0;

    for (; g_ascii_isdigit(**cursor); (*cursor)++)
        number = number * 10 + (**cursor - '0');
    *cursor += **cursor == ' ';
    return number;
}

/* Nodes wait on a stack at the end of the array until their parent moves them, side by side, to its start. */
static const struct node *read_records(struct source *source)
{
    size_t total = 1;

    for (const char *end = source->records; (end = strchr(end, '\n')); end++)
        total++;
    source->nodes = g_new(struct node, 2 * total);
    struct node *placed = source->nodes;
    struct node *bottom = source->nodes + total;
    struct node *top = bottom;

    for (char *rest = source->records, *record; (record = strsep(&rest, "\n")) && *record;) {
        struct node node = {.kind = read_number(&record), .children = placed, .source = source};

        node.line = read_number(&record);
        node.byte_column = read_number(&record);
        node.count = read_number(&record);
        node.text = record;
        if (node.kind > NODE_ALIAS || node.count > top - bottom)
            return NULL;
        top -= node.count;
        memcpy(placed, top, node.count * sizeof node);
        placed += node.count;
        *top++ = node;
    }
    return top == bottom + 1 ? bottom : NULL;
}

void source_read_answer(struct source *source, const struct value *answer)
{
    source->answer = value_pick(answer, (const char *[]){"wide", "comments", "problem", "line", "column", NULL});
    source->records = g_strdup(value_get_string(answer, "tree"));
    source->root = source->records ? read_records(source) : NULL;
    if (!source->root && !value_get(answer, "problem"))
        value_set_string(source->answer, "problem", "the parser's answer cannot be read");
}

void source_free(struct source *source)
{
    g_free(source->path);
    g_free(source->real_path);
    value_unref(source->answer);
    g_free(source->records);
    g_free(source->nodes);
    g_free(source);
}

unsigned node_column(const struct node *node)
{
    g_autofree char *number = g_strdup_printf("%u", node->line);
    const char *line = value_get_string(value_get(node->source->answer, "wide"), number);

    return 1 + (line ? g_utf8_strlen(line, node->byte_column) : node->byte_column);
}

bool node_any(const struct node *node, bool (*test)(const struct node *node))
{
    NODE_EACH (child, node)
        if (node_any(child, test))
            return true;
    return test(node);
}
