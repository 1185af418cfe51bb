#include "runner/mellea/environment_tools.h"

#include "core/json.h"
#include "runner/mellea/environment_cache.h"
#include "runner/process/process.h"

#include <stdio.h>
#include <string.h>

enum { INSTALL_TIMEOUT_MS = 30 * 60 * 1000 };

static const char worker_script[] = {
#embed "install_worker.py" suffix(, )
    0};

static GString *run_tool(struct loop *loop, const char *const *argv, GError **error)
{
    return process_run(loop, &(struct process_options){.argv = argv, .timeout_ms = INSTALL_TIMEOUT_MS}, error);
}

static bool succeeds(struct loop *loop, const char *const *argv, GError **error)
{
    g_autoptr(GString) out = run_tool(loop, argv, error);

    return out != NULL;
}

static bool install_uv(struct loop *loop, const char *folder, const void *, GError **error)
{
    g_autofree char *pip = g_build_filename(folder, "bin/pip", NULL);

    fprintf(stderr, "Installing uv into %s\n", folder);
    return (succeeds(loop, KEYS("python3", "-m", "venv", folder), error) &&
            succeeds(loop, KEYS(pip, "install", "--quiet", "uv"), error)) ||
           fail_hint(error, "put uv on PATH, or install python3-venv so that it can be fetched");
}

static char *find_uv(struct loop *loop, GError **error)
{
    char *found = g_find_program_in_path("uv");
    g_autofree char *folder =
        found ? NULL : environment_cache_ensure(loop, "uv", &(struct environment_recipe){.fill = install_uv}, error);

    return folder ? g_build_filename(folder, "bin/uv", NULL) : found;
}

static bool make_empty(struct loop *loop, const char *folder, const void *request, GError **error)
{
    g_autofree char *uv = find_uv(loop, error);

    return uv && succeeds(loop, KEYS(uv, "venv", "--quiet", "--no-project", "--python", request, folder), error);
}

char *environment_base_python(struct loop *loop, const char *version, GError **error)
{
    g_autofree char *name = g_strconcat("python", version ? "-" : NULL, version, NULL);
    struct environment_recipe recipe = {make_empty, .data = version ? version : ">=3.11"};
    g_autofree char *folder = environment_cache_ensure(loop, name, &recipe, error);
    char *python = folder ? environment_cache_python(name) : NULL;

    if (folder && !python)
        fail(error, "%s has no Python", folder);
    return python;
}

struct value *environment_ask_uv(struct loop *loop, const char *const *words, GError **error)
{
    g_autofree char *python = environment_base_python(loop, NULL, error);
    g_autofree char *uv = python ? find_uv(loop, error) : NULL;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    if (!uv)
        return NULL;
    g_strv_builder_add_many(builder, python, "-I", "-S", "-c", worker_script, uv, NULL);
    g_strv_builder_addv(builder, (const char **)words);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    g_autoptr(GString) out = run_tool(loop, (const char *const *)argv, error);
    g_autoptr(Value) answer = out ? json_parse(out->str, out->len, error) : NULL;

    if (!value_get(answer, "problem"))
        return g_steal_pointer(&answer);
    fail(error, "%s", value_get_string(answer, "problem"));
    if (strstr(value_get_string(answer, "problem"), "current Python version"))
        fail_hint(error, "--python-version chooses another Python");
    return NULL;
}
