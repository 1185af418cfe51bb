/* One assertion being judged, as the built-in types see it. Plugins see it through stilltrue_plugin.h. */
#pragma once

#include "assertions/checklist.h"

enum check_outcome { CHECK_UNDECIDED, CHECK_FAILED, CHECK_PASSED, CHECK_ERROR };

/* Goes on with a check once the host has answered. It is not called if the host had a problem: that is an error. */
typedef void (*check_step)(struct stilltrue_check *check, const struct value *answer);

/* Counts what a grade still waits for, and calls `finish` when that is nothing. */
struct check_waits {
    unsigned count;
    void (*finish)(struct check_waits *waits);
};

struct stilltrue_check {
    const struct stilltrue_api *api; /* must come first */
    const struct checklist *checklist;
    const struct assertion *assertion;
    const struct grade_input *input; /* NULL while a fixture is being loaded */
    struct value *subject;           /* NULL only if the type's `default_at` is absent */
    struct value *value;             /* or NULL */

    enum check_outcome outcome;
    double score;
    struct value *reason;  /* text; NULL for a plain pass */
    struct value *details; /* NULL, or more keys for the result, such as namedScores */

    struct value *notes; /* NULL, or a list that the type keeps between steps */
    struct value *text;
    check_step next;
    struct check_waits *waits;
};

void check_init(struct stilltrue_check *check, const struct checklist *checklist, const struct assertion *assertion);
void check_clear(struct stilltrue_check *check);

/* Checks the kind of the value, and runs the type's `validate`. Returns false if that decided the check. */
bool check_validate(struct stilltrue_check *check);

bool check_is_type(const struct stilltrue_check *check, const char *name);
/* A key of the assertion as it was written. */
const struct value *check_setting(const struct stilltrue_check *check, const char *key);
double check_threshold(const struct stilltrue_check *check, double otherwise);
/* For a value that is one text or a list of them: a `validate`, and each text in turn, then NULL. */
void check_validate_texts(struct stilltrue_check *check);
const struct value *check_value_at(const struct stilltrue_check *check, size_t index);
/* Reads a number, or text that is one. Returns false, changing nothing, for anything else. */
bool check_read_number(const struct value *written, double *number);
/* The subject as text: itself, or its JSON. */
const struct value *check_text(struct stilltrue_check *check);
/* "output", or the path. */
const char *check_subject_name(const struct stilltrue_check *check);
/* Adds to `notes`, and returns the item. */
struct value *check_note_take(struct stilltrue_check *check, struct value *item);

/* Records whether the property holds, turned round under `not-`, with a score of 1 or 0. Returns whether it passes.
 * If not, follow it with check_expected(). */
bool check_passes(struct stilltrue_check *check, bool holds);
/* Sets the reason to "Expected SUBJECT to [not] ...". */
void check_expected(struct stilltrue_check *check, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Both in one: "Expected SUBJECT to [not] VERB OBJECT, but it is SUBJECT". There may be no object. */
void check_decide(struct stilltrue_check *check, bool holds, const char *verb, const struct value *object);
/* Replaces the score with how well the property holds, from 0 to 1; it is turned round under `not-`. */
void check_score(struct stilltrue_check *check, double score);
void check_reason(struct stilltrue_check *check, const char *format, ...) G_GNUC_PRINTF(2, 3);

void check_end(struct stilltrue_check *check, enum check_outcome outcome, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Fails, under `not-` too. */
#define check_fail(check, ...) check_end(check, CHECK_FAILED, __VA_ARGS__)
/* We could not tell. Nothing that is recorded later changes that. */
#define check_error(check, ...) check_end(check, CHECK_ERROR, __VA_ARGS__)
/* The assertion itself is at fault, as when a script throws. promptfoo calls that a failure; in a fixture it is an
 * error. */
#define check_broken(check, ...) check_end(check, (check)->checklist->fixture ? CHECK_ERROR : CHECK_FAILED, __VA_ARGS__)

bool check_is_template(const struct value *item);
/* Fills in a template, where the host has them. Returns NULL after check_error(). */
struct value *check_render(struct stilltrue_check *check, const struct value *item, const struct value *vars);

/* Requests to the host, one at a time. A script is called with `subject` and `context`. */
void check_run_script(struct stilltrue_check *check, const struct value *request, const struct value *subject,
                      const struct value *context, check_step next);
void check_ask_model(struct stilltrue_check *check, const struct value *provider, const struct value *messages,
                     check_step next);
void check_embed(struct stilltrue_check *check, const struct value *provider, const struct value *text,
                 check_step next);
/* What an assertion's script gets as its `context`. */
struct value *check_script_context(const struct stilltrue_check *check);

void check_waits_release(struct check_waits *waits);
