/* The formats of a report. Each appends the whole document to `out`. report.c chooses among them. */
#pragma once

#include "reports/view.h"

/* What to give them, since they cut and escape texts; or NULL if the result holds no secret. */
struct result *report_without_secrets(const struct result *result);

void format_html(GString *out, const struct result *result);
void format_junit(GString *out, const struct result *result);
void format_markdown(GString *out, const struct result *result);
void format_text(GString *out, const struct result *result);
void format_lint_text(GString *out, const struct result *result);

/* Workflow commands of GitHub Actions, which mark lines of the KB and of fixtures. */
void format_annotations(GString *out, const struct result *result);
