/* The formats of a report. Each appends the whole document to `out`. report.c chooses among them. */
#pragma once

#include "reports/terminal/terminal.h"
#include "reports/view.h"

void format_html(GString *out, const struct result *result);
void format_junit(GString *out, const struct result *result);
void format_markdown(GString *out, const struct result *result);

/* Without `table`, an eval report is only its summary. */
void format_console(struct terminal *terminal, const struct result *result, bool table);

/* Workflow commands of GitHub Actions, which mark lines of the KB and of fixtures. */
void format_annotations(GString *out, const struct result *result);
