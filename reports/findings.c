#include "reports/findings.h"

#include "core/phrase.h"

#include <string.h>

enum { NAMED_SUBJECTS_MAX = 3 };

static void finding_free(void *data)
{
    struct finding *finding = data;

    g_string_free(finding->subject, true);
    g_string_free(finding->providers, true);
    g_free(finding->headline);
    g_ptr_array_unref(finding->notes);
    g_free(finding);
}

void findings_init(struct findings *findings)
{
    findings->list = g_ptr_array_new_with_free_func(finding_free);
    findings->known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

void findings_clear(struct findings *findings)
{
    g_ptr_array_unref(findings->list);
    g_hash_table_unref(findings->known);
}

struct finding *findings_add(struct findings *findings, enum section section, enum style style)
{
    struct finding *finding = g_new(struct finding, 1);

    *finding = (struct finding){.section = section,
                                .subject = g_string_new(NULL),
                                .providers = g_string_new(NULL),
                                .style = style,
                                .description = "",
                                .notes = notes_new()};
    g_ptr_array_add(findings->list, finding);
    return finding;
}

struct finding *findings_count(struct findings *findings, enum section section, enum style style, const char *key)
{
    struct finding *finding = g_hash_table_lookup(findings->known, key);

    if (!finding) {
        finding = findings_add(findings, section, style);
        g_hash_table_insert(findings->known, g_strdup(key), finding);
    }
    finding->count++;
    return finding;
}

struct finding *findings_count_error(struct findings *findings, const char *subject, const char *problem)
{
    g_autofree char *cause = g_strndup(or_empty(problem), strcspn(or_empty(problem), "\n"));
    struct finding *finding = findings_count(findings, SECTION_ERRORS, STYLE_ERROR, cause);

    if (finding->count <= NAMED_SUBJECTS_MAX)
        append_phrase(finding->subject, "%s", subject);
    else
        finding->unnamed++;
    if (finding->count == 1) {
        finding->headline = g_strdup("could not be run");
        notes_add(finding->notes, "problem", problem);
    }
    return finding;
}

static int compare_sections(const void *a, const void *b)
{
    return (int)(*(struct finding *const *)a)->section - (int)(*(struct finding *const *)b)->section;
}

void findings_finish(struct findings *findings)
{
    EACH (struct finding, finding, findings->list)
        if (finding->unnamed)
            g_string_append_printf(finding->subject, " and %zu more", finding->unnamed);
    g_ptr_array_sort(findings->list, compare_sections);
}

const char *findings_heading(const GPtrArray *findings, size_t index)
{
    static const char *const titles[] = {
        [SECTION_BREAKS] = "Breaks",
        [SECTION_DIFFERENCES] = "Differences",
        [SECTION_CHANGES] = "Changes",
        [SECTION_PLACES] = "Places in the project",
        [SECTION_ERRORS] = "Errors",
        [SECTION_PASS_RATES] = "Pass rates",
        [SECTION_DISPUTES] = "Disputed statements",
        [SECTION_UNCOUNTED] = "Differences that do not count",
        [SECTION_EXPERIMENTS] = "Experiments",
        [SECTION_NOISE] = "Set aside as noise",
    };
    const struct finding *finding = findings->pdata[index];
    const struct finding *previous = index ? findings->pdata[index - 1] : NULL;

    return previous && previous->section == finding->section ? NULL : titles[finding->section];
}
