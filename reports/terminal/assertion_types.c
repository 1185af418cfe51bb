#include "core/text.h"
#include "reports/terminal/listings.h"

#include <stdio.h>
#include <string.h>

static void print_row(const char *name, const char *summary)
{
    g_autofree char *line = text_one_line(summary, strlen(summary), 200);

    printf("%-27s %s\n", name, line);
}

void listing_assertion_types(const struct assertion_table *table)
{
    const struct stilltrue_assertion_type *type;

    for (size_t i = 0; (type = assertion_table_at(table, i)); i++)
        print_row(type->name, type->summary);
    print_row("assert-set", "the assertions under `assert`, scored as one");
}
