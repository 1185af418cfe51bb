#include "reports/style.h"

#include <glib.h>

enum style style_of(const char *word)
{
    static const struct {
        const char *word;
        enum style style;
    } styles[] = {
        {"holds", STYLE_GOOD},       {"verified", STYLE_GOOD},
        {"pass", STYLE_GOOD},        {"fails", STYLE_BAD},
        {"regressed", STYLE_BAD},    {"fail", STYLE_BAD},
        {"disputed", STYLE_WARNING}, {"gone", STYLE_WARNING},
        {"error", STYLE_ERROR},      {"inconclusive", STYLE_WARNING},
        {"resolved", STYLE_NOTICE},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(styles); i++)
        if (g_strcmp0(word, styles[i].word) == 0)
            return styles[i].style;
    return STYLE_FAINT;
}
