/* Runs probes against the real mellea of one interpreter, on either backend.
 *
 * A trial's prompt is the job: {model, probe, setup, vars, seed, path}, where `path` lists folders to import
 * from. The evidence is as docs/fixtures.md has it. `raised.in` is set for an exception that came from the setup or
 * from making `m`, and Python that does not compile gives {syntax: {part, line, message}} instead.
 *
 * A job {script, task} calls that function of that Python file with the job, and its result is the evidence.
 *
 * `doubts` has a message for each sign that the probe tested nothing: `claim` counts always, `output` and `no-output`
 * where the output is asserted on, and `exception` and `missing` (a package) unless the exception was asked for by its
 * message. `broken` is there if a failure cannot be mellea's doing. */
#pragma once

#include "runner/engine/engine.h"

/* The model of scripted claims, and of recordings where nothing names another: mellea's own default. */
#define MELLEA_DEFAULT_MODEL "granite4.1:3b"

/* One for each backend, NULL-terminated. */
extern const char *const mellea_provider_ids[];

/* The process that those providers share. Unless `fresh` is set, it imports mellea once and runs each probe in a fork.
 * Free it before the engine. */
struct mellea_worker *mellea_worker_new(struct engine *engine, const char *python, bool fresh);
void mellea_worker_free(struct mellea_worker *self);

/* The provider with one of those ids. It belongs to the worker. */
struct provider *mellea_worker_provider(const struct mellea_worker *self, const char *id);

/* Imports mellea and returns {mellea, python, pydantic, ollama, openai, source}, the last being a digest of its
 * files, and `built` unless they are a release's. Call it first. It runs the engine. */
struct value *mellea_worker_versions(struct mellea_worker *self, GError **error);

/* Calls the backend before any fork, as often as pays for that many probes, so that none has to do the lazy imports. A
 * mellea that cannot make the call is left for the claims to judge. It runs the engine. */
void mellea_worker_warm_up(struct mellea_worker *self, const char *id, size_t probes);
