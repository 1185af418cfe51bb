/* Renders finished results. Every format is made from the JSON report alone (docs/reports.md), so an old run, or
 * merged shards, can be shown in any of them. */
#pragma once

#include "results/result.h"

/* What -o says in --help. */
#define REPORT_OUTPUT_HELP "Write a report: .json, .html, .md, .xml (JUnit), .csv, .jsonl, .txt or .yaml"

/* Fails if one of the NULL-terminated paths (which may be NULL) has no known extension or cannot be written. Call it
 * before the run. It makes the folders that are missing. */
bool report_check_outputs(const char *const *paths, GError **error);
/* The same for lint, which has its own formats and makes no folder. */
bool report_check_lint_outputs(const char *const *paths, GError **error);

/* Writes each file, in the format of its extension. One that fails does not keep the others from being written. */
bool report_write_outputs(const struct result *result, const char *const *paths, GError **error);

/* Prints the report for a terminal or a log on standard output, with annotations when run in GitHub Actions.
 * Without `table`, an eval report is only its summary. */
void report_print(const struct result *result, bool table);
