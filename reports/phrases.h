/* What the formats say of entries and claims, in the same words. */
#pragma once

#include "core/phrase.h"
#include "reports/note.h"

/* "ollama" for the provider mellea:ollama. */
const char *provider_backend(const char *provider);

/* Such as "12 hold, 1 fails, 2 fail as expected". */
char *entry_counts(const struct entry_result *entry);

/* Such as "scripted, replayed". */
char *entry_evidence(const struct entry_result *entry);

/* The same entries: those that fail the run, then the others that are not verified, then the rest. */
GPtrArray *entries_by_urgency(const GPtrArray *entries);

/* How a claim compares with the baseline, in a few words. */
char *claim_headline(const struct claim_result *claim);

/* Adds before and now, or what was observed; why the claim fails; what the document at `kb`, if any, says. */
void notes_add_claim(GPtrArray *notes, const char *kb, const struct claim_result *claim);

/* Adds where the document makes a claim, in what words, what mellea did instead, and the correction. */
void notes_add_dispute(GPtrArray *notes, const char *kb, const struct claim_result *claim);

/* Adds an experiment's counts and intervals, and the model that it ran on. */
void notes_add_experiment(GPtrArray *notes, const struct claim_result *claim);

/* Adds the claim, its experiment and the command that reruns it. */
void notes_add_all(GPtrArray *notes, const char *kb, const struct claim_result *claim);
