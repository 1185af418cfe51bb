/* https://docs.github.com/actions/reference/workflow-commands-for-github-actions */
#include "core/text.h"
#include "reports/formats.h"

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

static void append_place(GString *out, const struct finding *finding)
{
    const char *colon = strrchr(or_empty(finding->source), ':');
    bool in_document = finding->document && finding->line;

    if (!in_document && !colon)
        return;
    g_autofree char *file =
        in_document ? g_strdup(finding->document) : g_strndup(finding->source, colon - finding->source);
    g_autofree char *path = path_in_workspace(file);
    append_property(out, "file", path);
    g_string_append_printf(out, ",line=%.0f,", in_document ? finding->line : g_ascii_strtod(colon + 1, NULL));
}

static void append_annotation(GString *out, const char *level, const struct finding *finding)
{
    g_autofree char *title = g_strconcat(finding->subject->str, ": ", finding->headline, NULL);
    g_autoptr(GString) message = g_string_new(finding->description);

    notes_append_text(message, finding->notes);
    g_string_append_printf(out, "::%s ", level);
    append_place(out, finding);
    append_property(out, "title", title);
    append_escaped(g_string_append(out, "::"), message->str, MIN(message->len, MESSAGE_BYTES_MAX), "%\n");
    g_string_append_c(out, '\n');
}

void format_annotations(GString *out, const struct result *result)
{
    enum { ERROR, WARNING, NOTICE };
    static const char *const levels[] = {"error", "warning", "notice"};
    g_autoptr(View) view = view_new(result);
    size_t counts[G_N_ELEMENTS(levels)] = {0};

    EACH (const struct finding, finding, view->findings.list) {
        int level = finding->section == SECTION_UNCOUNTED ? NOTICE : WARNING;

        if (view->exit != EXIT_OK && (finding->section <= SECTION_CHANGES || finding->section == SECTION_ERRORS))
            level = ERROR;
        if (finding->section < SECTION_EXPERIMENTS && ++counts[level] <= ANNOTATIONS_MAX)
            append_annotation(out, levels[level], finding);
    }
}
