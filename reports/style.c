#include "reports/style.h"

enum style outcome_style(enum outcome outcome)
{
    switch (outcome) {
    case OUTCOME_HOLDS:
        return STYLE_GOOD;
    case OUTCOME_FAILS:
        return STYLE_BAD;
    case OUTCOME_INCONCLUSIVE:
    case OUTCOME_GONE:
        return STYLE_WARNING;
    case OUTCOME_ERROR:
        return STYLE_ERROR;
    case OUTCOME_NONE:
    case OUTCOME_SKIPPED:
        return STYLE_FAINT;
    }
    unreachable();
}

enum style verdict_style(enum verdict verdict)
{
    switch (verdict) {
    case VERDICT_VERIFIED:
        return STYLE_GOOD;
    case VERDICT_REGRESSED:
        return STYLE_BAD;
    case VERDICT_DISPUTED:
    case VERDICT_UNREVIEWED:
    case VERDICT_INCONCLUSIVE:
        return STYLE_WARNING;
    case VERDICT_ERROR:
        return STYLE_ERROR;
    case VERDICT_RESOLVED:
        return STYLE_NOTICE;
    case VERDICT_NONE:
    case VERDICT_UNTESTED:
        return STYLE_FAINT;
    }
    unreachable();
}
