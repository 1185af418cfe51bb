/* What the formats say in the same words, and the questions that they all ask of a report. */
#pragma once

#include "core/phrase.h"
#include "results/eval.h"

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

/* Such as "[echo] Translate {{text}}", for a member of results.prompts. */
char *eval_prompt_title(const struct value *prompt);
