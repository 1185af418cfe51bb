#include "tests/fuzz/harness.h"

#include "core/file.h"
#include "core/json.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *scratch;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    fuzz_one((const char *)bytes, length);
    return 0;
}

void fuzz_broken(const char *condition, const char *where)
{
    fprintf(stderr, "%s: broken promise: %s\n", where, condition);
    abort();
}

static void remove_scratch(void)
{
    file_remove_tree(scratch);
}

const char *fuzz_path(const char *name)
{
    if (!scratch) {
        scratch = g_dir_make_tmp("stilltrue-fuzz-XXXXXX", NULL);
        PROMISE(scratch != NULL);
        atexit(remove_scratch);
    }
    g_autofree char *path = g_build_filename(scratch, name, NULL);
    return g_intern_string(path);
}

const char *fuzz_file(const char *name, const char *bytes, size_t length)
{
    const char *path = fuzz_path(name);

    remove(path);
    PROMISE(g_file_set_contents_full(path, length ? bytes : "", length, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

bool fuzz_reaches_outside(const struct value *item)
{
    g_autofree char *json = json_print(item, JSON_COMPACT);

    return value_get(item, "plugins") || strstr(json, "file:");
}
