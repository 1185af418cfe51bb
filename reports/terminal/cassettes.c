#include "core/phrase.h"
#include "core/text.h"
#include "reports/terminal/listings.h"
#include "reports/terminal/table.h"

#include <string.h>

enum { EXCERPT_COLUMNS = 60 };

void listing_builds(const struct value *cassettes)
{
    g_autoptr(Terminal) terminal = terminal_new(stdout);
    g_autoptr(Table) table = table_new_titled(KEYS("Cassette", "Recordings", "Model", "Digest", "Server", "Recorded"));

    VALUE_EACH (builds, cassettes) {
        const char *path = value_key_at(cassettes, builds_index);

        for (size_t i = 0; i < 6 && !value_count(builds); i++)
            table_add(table, STYLE_FAINT, (const char *[6]){path, "0"}[i]);
        VALUE_EACH (build, builds) {
            const char *from = value_get_string(build, "from");
            const char *to = value_get_string(build, "to");
            bool one_day = g_str_equal(from, to);

            table_add(table, STYLE_PLAIN, path);
            table_add_format(table, STYLE_PLAIN, "%.0f", value_get_number(build, "count", 0));
            table_add(table, STYLE_PLAIN, value_get_string(build, "model"));
            table_add_format(table, STYLE_PLAIN, "%.12s", value_get_string(build, "digest"));
            table_add(table, STYLE_PLAIN, value_get_string(build, "server"));
            table_add_format(table, STYLE_PLAIN, "%s%s%s", from, one_day ? "" : " to ", one_day ? "" : to);
        }
    }
    table_print(table, terminal);
}

void listing_recordings(const struct value *index)
{
    g_autoptr(Terminal) terminal = terminal_new(stdout);
    g_autoptr(Table) table = table_new_titled(KEYS("Recording", "Prompt", "Reply"));

    VALUE_EACH (row, index)
        VALUE_EACH (text, row) {
            g_autofree char *line = text_one_line(value_string(text), value_string_length(text), EXCERPT_COLUMNS);
            table_add(table, STYLE_PLAIN, line);
        }
    table_print(table, terminal);
}

void listing_sound(const char *path, size_t count)
{
    g_autofree char *name = text_printable(path, strlen(path));

    printf("%s: sound, %zu recording%s\n", name, count, plural(count));
}

void listing_pruned(const char *path, size_t dropped, size_t count, bool dry_run)
{
    g_autofree char *name = text_printable(path, strlen(path));

    printf("%s: %s %zu of %zu recording%s\n", name, dry_run ? "would drop" : "dropped", dropped, count, plural(count));
}

void listing_merged(size_t taken, size_t deleted, size_t contested)
{
    printf("merged: %zu taken, %zu deleted, %zu settled by --prefer\n", taken, deleted, contested);
}
