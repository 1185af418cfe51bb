/* The ledger of runs: a SQLite file for each project, under folders_state().
 *
 * A project is the home of a set of fixtures. With the installed fixtures, which every project shares, it is the
 * current folder. */
#pragma once

#include "results/result.h"

/* Adds a run of check or matrix. Several may do so at the same time. The verdict of a partly selected entry is not
 * kept, nor any of an interrupted run. */
bool history_record(const struct run_result *run, enum result_kind command, const char *home, GError **error);

typedef struct history History;

/* Opens the ledger for reading. A project that has none yet reads as empty. */
struct history *history_open(const char *home, GError **error);
void history_free(struct history *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

const char *history_path(const struct history *history);

/* These return lists of rows, or NULL. Every row has `run`: {started, command, mode, kb, versions}, where kb is the
 * document's resolved path. `entry` may be NULL for all. */

/* Rows {run}, oldest first. */
struct value *history_runs(struct history *history, GError **error);

/* Rows {entry, verdict, digest, run}: the last verdict of each entry with the document at `kb`, which may be NULL. */
struct value *history_last_verdicts(struct history *history, const char *kb, GError **error);

/* Called for each row in turn, so that a long history is never in memory. */
typedef void history_visit(const struct value *row, void *data);

/* Rows {entry, verdict, digest, fixture, baseline, run}, oldest first. The middle three are digests of the entry's
 * text, of its claims, and of what they were compared with. */
bool history_each_verdict(struct history *history, const char *entry, history_visit *visit, void *data, GError **error);

/* Rows {entry, id, provider, result, run}, oldest first. The result has the members outcome, reason, observed,
 * evidence, model and digest of a claim in the report. */
bool history_each_result(struct history *history, const char *entry, history_visit *visit, void *data, GError **error);
