/* The claims of a set of fixtures on one mellea, by entry: as they ran, as they were judged, or as they were accepted.
 * docs/reports.md describes each member. */
#pragma once

#include "core/exit_code.h"
#include "results/claim.h"

enum verdict : unsigned {
    VERDICT_NONE, /* not judged yet */
    VERDICT_RESOLVED,
    VERDICT_REGRESSED,
    VERDICT_ERROR,
    VERDICT_DISPUTED,
    VERDICT_INCONCLUSIVE,
    VERDICT_UNTESTED,
    VERDICT_UNREVIEWED,
    VERDICT_VERIFIED,
};

extern const char *const verdict_names[];

struct entry_result {
    struct record record;
    char *id;
    char *description;
    enum verdict verdict;
    char *why;
    enum exit_code exit;
    unsigned position;
    bool partial;
    unsigned not_compared;
    char *fixture; /* NULL if there is none */
    char *heading;
    unsigned line; /* 0, and no digest, if the document lacks it */
    char *digest;
    char *stamp;           /* what the document had when the run began */
    struct value *skipped; /* a list of ID@PROVIDER */
    GPtrArray *claims;     /* struct claim_result */
    struct value *places;  /* as lint reports them */
};

/* What a run was compared with. */
struct reference {
    struct record record;
    char *mellea;
    char *spec; /* as in a run */
    struct value *versions;
    char *source; /* the baseline's path, or "--against" */
};

struct shard_result {
    struct record record;
    unsigned index; /* from 1 */
    unsigned count;
    char *run; /* the same for all shards of one run */
};

/* Of `started`, for g_date_time_format(). */
#define RUN_TIME_FORMAT "%Y-%m-%dT%H:%M:%SZ"

struct run_result {
    struct record record;
    char *mellea;
    char *spec;             /* what installs it, where its version does not */
    char *note;             /* that a mellea took the place of one that a package asks for; or NULL */
    struct value *versions; /* by package, and `source`: a digest of mellea's files */
    char *started;
    double seconds;
    char *mode;
    struct reference *against; /* NULL, like `kb`, `shard` and `project`, where there is none */
    char *kb;
    char *record_command; /* with a --filter for each, it records the entries that have only examples */
    bool strict;
    bool whole;
    bool accepted;
    bool interrupted;
    enum exit_code exit;
    struct shard_result *shard;
    GPtrArray *entries;    /* struct entry_result */
    struct value *project; /* as lint reports it */
};

extern const struct shape entry_result_shape, reference_shape, shard_result_shape, run_result_shape;

/* These answer NULL for NULL, and for what is not there. */
struct entry_result *run_find_entry(const struct run_result *run, const char *id);
struct claim_result *entry_find_claim(const struct entry_result *entry, const char *id, const char *provider);

/* The entry of that id, which is first added if it is missing. */
struct entry_result *run_ensure_entry(struct run_result *run, const char *id);

/* How many of its claims have that outcome. */
unsigned entry_count_outcome(const struct entry_result *entry, enum outcome outcome);

/* The exit code of a run with these entries. */
enum exit_code entries_exit_code(const GPtrArray *entries);

/* The same once they are accepted, after which only --strict can fail them. */
enum exit_code accepted_exit_code(const GPtrArray *entries, bool strict);
