#include "runner/claims/examples.h"

#include "core/folders.h"
#include "runner/claims/baseline.h"

#include <string.h>

#define OUR_TITLE "Known mellea behaviours"

/* Every model whose recordings were ever shipped, with the last day of recording. Copies live on in other
 * repositories, so no row may be removed. */
static const struct model_identity shipped[] = {
    {.digest = "e50bf5123a5c43e99e7d3d1c4db46fd7b37dc9737da07aec536d761859e2063d", .recorded = "2027-01-04"},
};

bool examples_are_of(const char *digest)
{
    return examples_include(&(struct model_identity){.digest = (char *)digest});
}

bool examples_include(const struct model_identity *model)
{
    for (size_t i = 0; model && i < G_N_ELEMENTS(shipped); i++)
        if (g_strcmp0(model->digest, shipped[i].digest) == 0 && g_strcmp0(model->recorded, shipped[i].recorded) <= 0)
            return true;
    return false;
}

char *examples_cassette_path(const struct claim *claim)
{
    g_autofree char *home = folders_shipped_fixtures();
    g_autofree char *path = home ? g_build_filename(home, "baseline.json", NULL) : NULL;
    g_autoptr(Baseline) baseline = path ? baseline_load(path, NULL) : NULL;
    const struct entry_result *entry = baseline ? run_find_entry(baseline->run, claim->fixture->entry) : NULL;
    const struct claim_result *ours = entry_find_claim(entry, claim->id, claim->provider);

    if (!entry || !ours || !examples_include(ours->model))
        return NULL;
    return fixture_set_cassette_path(&(struct fixture_set){.home = home}, &(struct fixture){.name = entry->fixture});
}

struct document *examples_load_document(void)
{
    g_autofree char *home = folders_shipped_fixtures();
    g_autofree char *path = home ? g_build_filename(home, "known-behaviours.md", NULL) : NULL;
    g_autoptr(Document) document = path ? document_load(path, NULL, NULL) : NULL;

    /* A program that was copied into a project finds that project's fixtures beside it. */
    return document && g_str_equal(document_title(document), OUR_TITLE) ? g_steal_pointer(&document) : NULL;
}
