#include "runner/versions/lineage.h"

#include "core/secrets.h"
#include "core/version.h"
#include "runner/mellea/environment.h"
#include "runner/mellea/spec.h"
#include "runner/process/process.h"

enum { TOOL_TIMEOUT_MS = 5 * 60 * 1000 };

static struct value *lineage_step(const char *name, const char *spec, const char *subject)
{
    struct value *step = value_new_map();

    value_set_string(step, "name", name);
    value_set_string(step, "spec", spec);
    value_set_string(step, "subject", subject);
    return step;
}

static bool check_order(const char *good, const char *bad, bool may_be_equal, GError **error)
{
    if (version_compare(good, bad) < (may_be_equal ? 1 : 0))
        return true;
    fail(error, "--good (mellea %s) does not come before --bad (mellea %s)", good, bad);
    return fail_hint(error, "--good is the earlier version, whether or not claims hold on it");
}

bool lineage_check_order(const char *good, const char *bad, GError **error)
{
    return !version_is_valid(good) || !version_is_valid(bad) || check_order(good, bad, false, error);
}

/* A wheel or a folder is called what the user called it, since it may differ from the release of that number. */
static struct value *end_step(struct lineage_end end)
{
    g_autofree char *shown = secrets_public_url(end.spec);

    return lineage_step(spec_is_release(end.spec) ? end.mellea : shown, end.spec, NULL);
}

struct value *lineage_releases(struct loop *loop, struct lineage_end first, struct lineage_end last, GError **error)
{
    const char *good = first.mellea;
    const char *bad = last.mellea;
    g_autofree char *extras = spec_extras(first.spec, last.spec);
    g_autoptr(GPtrArray) newest_first = g_ptr_array_new_with_free_func(g_free);

    if (!version_is_valid(good) || !version_is_valid(bad)) {
        fail(error, "cannot tell which releases lie between mellea '%s' and '%s'", good, bad);
        return NULL;
    }
    if (!check_order(good, bad, true, error))
        return NULL;
    for (const char *later = bad; version_compare(later, good) > 0;) {
        g_autofree char *release = environment_newest_release(loop, later, error);

        if (!release) {
            g_prefix_error(error, "cannot list the releases of mellea before %s: ", later);
            return NULL;
        }
        if (version_compare(release, good) <= 0)
            break;
        later = release;
        g_ptr_array_add(newest_first, g_steal_pointer(&release));
    }
    struct value *steps = value_new_list();
    value_append_take(steps, end_step(first));
    for (size_t i = newest_first->len; i-- > 0;) {
        g_autofree char *spec = g_strconcat(newest_first->pdata[i], extras, NULL);

        value_append_take(steps, lineage_step(newest_first->pdata[i], spec, NULL));
    }
    value_append_take(steps, end_step(last));
    return steps;
}

static char *git(struct loop *loop, const char *repository, const char *const *arguments, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    /* A git hook sets these, and they would win over -C. */
    g_auto(GStrv) environment = g_environ_unsetenv(g_environ_unsetenv(g_get_environ(), "GIT_DIR"), "GIT_WORK_TREE");

    g_strv_builder_add_many(builder, "git", "-C", repository, NULL);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) argv = g_strv_builder_end(builder);
    struct process_options options = {
        .argv = (const char *const *)argv, .environment = environment, .timeout_ms = TOOL_TIMEOUT_MS};
    GString *out = process_run(loop, &options, error);
    return out ? g_strchomp(g_string_free(out, false)) : NULL;
}

static char *find_commit(struct loop *loop, const char *repository, const char *given, GError **error)
{
    g_autofree char *revision = spec_without_extras(given);
    const char *prefixes[] = {"", version_is_valid(revision) ? "v" : NULL, NULL};

    for (const char **prefix = prefixes; *prefix; prefix++) {
        g_autofree char *name = g_strconcat(*prefix, revision, "^{commit}", NULL);
        char *commit =
            git(loop, repository, (const char *[]){"rev-parse", "--verify", "--end-of-options", name, NULL}, NULL);

        if (commit)
            return commit;
    }
    fail(error, "%s has no commit '%s'", repository, revision);
    fail_hint(error, "with --repo, --good and --bad are commits, branches or tags; 'git fetch --tags' may bring it");
    return NULL;
}

static bool add_commits(struct value *steps, struct loop *loop, const char *repository, const char *choice,
                        const char *range, const char *extras, GError **error)
{
    const char *arguments[] = {
        "log", "--first-parent", "--reverse", "--no-show-signature", choice, "--format=%H %h %s", range, "--", NULL};
    g_autofree char *log = git(loop, repository, arguments, error);
    g_autofree char *path = g_uri_escape_string(repository, "/", false);
    g_auto(GStrv) lines = g_strsplit(log ? log : "", "\n", -1);

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, " ", 3);
        g_autofree char *spec = g_strdup_printf("git+file://%s@%s%s", path, parts[0], extras);

        if (g_strv_length(parts) >= 2)
            value_append_take(steps, lineage_step(parts[1], spec, parts[2]));
    }
    return log != NULL;
}

static char *find_root(struct loop *loop, const char *repository, GError **error)
{
    g_autofree char *folder = git(loop, repository, (const char *[]){"rev-parse", "--absolute-git-dir", NULL}, error);

    if (!folder) {
        g_prefix_error(error, "cannot read the clone %s: ", repository);
        return NULL;
    }
    char *top = git(loop, repository, (const char *[]){"rev-parse", "--show-toplevel", NULL}, NULL);
    return top ? top : g_steal_pointer(&folder); /* a bare clone has no top level */
}

struct value *lineage_commits(struct loop *loop, const char *repository, const char *good, const char *bad,
                              GError **error)
{
    g_autofree char *root = find_root(loop, repository, error);
    g_autofree char *first = root ? find_commit(loop, root, good, error) : NULL;
    g_autofree char *last = first ? find_commit(loop, root, bad, error) : NULL;
    g_autofree char *range = last ? g_strconcat(first, "..", last, NULL) : NULL;
    g_autofree char *extras = spec_extras(good, bad);
    g_autoptr(Value) steps = value_new_list();

    if (!range || !add_commits(steps, loop, root, "--max-count=1", first, extras, error) ||
        !add_commits(steps, loop, root, "--ancestry-path", range, extras, error))
        return NULL;
    if (value_count(steps) > 1)
        return g_steal_pointer(&steps);
    fail(error, "--good %s does not come before --bad %s", good, bad);
    fail_hint(error, "--good must be an ancestor of --bad, along first parents");
    return NULL;
}
