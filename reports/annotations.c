/* https://docs.github.com/actions/reference/workflow-commands-for-github-actions */
#include "core/text.h"
#include "reports/findings.h"
#include "reports/formats.h"
#include "reports/phrases.h"

#include <stdlib.h>
#include <string.h>

/* GitHub shows no more of each level for a step, and drops the rest without a word. */
enum { ANNOTATIONS_MAX = 10, MESSAGE_BYTES_MAX = 4000 };

static void append_escaped(GString *out, const char *text, size_t length, const char *reserved)
{
    g_autofree char *printable = text_printable(text, length);

    for (const char *c = printable; *c; c++) {
        if (strchr(reserved, *c))
            g_string_append_printf(out, "%%%02X", *c);
        else
            g_string_append_c(out, *c);
    }
}

static void append_property(GString *out, const char *name, const char *text)
{
    g_string_append_printf(out, "%s=", name);
    append_escaped(out, text, strlen(text), "%\n:,");
}

/* GitHub knows files by their path in the checkout, whatever folder the step ran in. */
static char *path_in_workspace(const char *path)
{
    const char *workspace = g_getenv("GITHUB_WORKSPACE");
    g_autofree char *root = workspace ? g_build_filename(workspace, "/", NULL) : NULL;
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);

    return g_strdup(root && g_str_has_prefix(absolute, root) ? absolute + strlen(root) : path);
}

/* The KB's line if there is one, and otherwise the fixture's. An error is never the document's fault. */
static void append_place(GString *out, const struct value *report, const struct finding *finding)
{
    const char *source = text_of(finding->claim, "source");
    const char *colon = strrchr(source, ':');
    double line = value_get_number(finding->claim, "line", value_get_number(finding->entry, "line", 0));
    g_autofree char *file = g_strdup(text_of(report, "kb"));

    if (!*file || line <= 0 || finding->section == SECTION_ERRORS) {
        if (!colon)
            return;
        g_free(file);
        file = g_strndup(source, colon - source);
        line = g_ascii_strtod(colon + 1, NULL);
    }
    g_autofree char *path = path_in_workspace(file);
    append_property(out, "file", path);
    g_string_append_printf(out, ",line=%.0f,", line);
}

static void append_annotation(GString *out, const char *level, const struct value *report,
                              const struct finding *finding)
{
    g_autofree char *title = g_strconcat(finding->subject->str, ": ", finding->headline, NULL);
    g_autoptr(GString) message = g_string_new(finding->description);

    notes_append_text(message, finding->notes);
    g_string_append_printf(out, "::%s ", level);
    append_place(out, report, finding);
    append_property(out, "title", title);
    append_escaped(g_string_append(out, "::"), message->str, MIN(message->len, MESSAGE_BYTES_MAX), "%\n");
    g_string_append_c(out, '\n');
}

void format_annotations(GString *out, const struct value *report)
{
    enum { ERROR, WARNING, NOTICE };
    static const char *const levels[] = {"error", "warning", "notice"};
    g_autoptr(GPtrArray) findings = findings_collect(report);
    bool run_failed = value_get_number(report, "exit", 0) != 0;
    size_t counts[G_N_ELEMENTS(levels)] = {0};

    for (size_t i = 0; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];
        int level = finding->section == SECTION_UNCOUNTED ? NOTICE : WARNING;

        if (run_failed && (finding->section == SECTION_CHANGES || finding->section == SECTION_ERRORS))
            level = ERROR;
        if (finding->section != SECTION_EXPERIMENTS && ++counts[level] <= ANNOTATIONS_MAX)
            append_annotation(out, levels[level], report, finding);
    }
}
