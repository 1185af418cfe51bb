/* What the formats say in the same words, and the questions that they all ask of a report. */
#pragma once

#include "core/value.h"

/* The member's text, or "" if it has none. */
const char *text_of(const struct value *map, const char *key);

/* "s", unless the count is 1. */
const char *plural(size_t count);

/* Appends to a list of phrases, after ", " unless it is the first. */
void append_phrase(GString *list, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Appends a string as it is, any other value as JSON, and nothing for null. */
void append_value_text(GString *out, const struct value *item);

/* When the run started, in ISO 8601, or "". */
const char *report_started(const struct value *report);

/* "ollama" for the provider mellea:ollama. */
const char *claim_backend(const struct value *claim);

/* Whether the claim's change is one that counts, as opposed to one that is only shown. */
bool json_claim_has_changed(const struct value *claim);

/* Whether the claim fails as is known and agreed: the document was corrected, or never said it. */
bool json_claim_fails_as_expected(const struct value *claim);

/* Such as "12 hold, 1 fails, 2 fail as expected". */
char *entry_counts(const struct value *entry);

/* Such as "scripted, replayed". */
char *entry_evidence(const struct value *entry);

/* A list of the entries: those that fail the run, then the others that are not verified, then the rest. */
struct value *entries_by_urgency(const struct value *report);

/* The rows of an eval report. */
const struct value *eval_rows(const struct value *report);

/* "pass", "fail" or "error". */
const char *eval_row_outcome(const struct value *row);

/* Why a row did not pass, or NULL. */
const struct value *eval_row_reason(const struct value *row);

/* The test's description, or else its vars, or else its number. */
char *eval_row_title(const struct value *row);
/* As much of the row as report_print() shows, in a third of the memory. */
struct value *eval_row_brief(const struct value *row);

/* Such as "[echo] Translate {{text}}", for a member of results.prompts. */
char *eval_prompt_title(const struct value *prompt);
