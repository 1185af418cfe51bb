#include "core/shard.h"

enum { SHARDS_MAX = 10000 };

bool shard_parse(const char *text, struct shard *shard, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text ? text : "1/1", "/", -1);
    guint64 index;
    guint64 count;

    if (g_strv_length(parts) != 2 || !g_ascii_string_to_unsigned(parts[1], 10, 1, SHARDS_MAX, &count, NULL) ||
        !g_ascii_string_to_unsigned(parts[0], 10, 1, count, &index, NULL))
        return fail(error, "--shard takes I/N with I from 1 to N, such as 2/4, not '%s'", text);
    *shard = (struct shard){index, count};
    return true;
}
