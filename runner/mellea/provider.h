/* Runs probes against the real mellea of one interpreter, on either backend.
 *
 * A trial's prompt is the job: {backend, model, probe, setup, vars, seed, path}, where `path` lists folders to import
 * from. The evidence is as docs/fixtures.md has it. `raised.in` is set for an exception that came from the setup or
 * from making `m`, and Python that does not compile gives {syntax: {part, line, message}} instead. */
#pragma once

#include "runner/providers/provider.h"

/* The model of scripted claims, and of recordings where nothing names another: mellea's own default. */
#define MELLEA_DEFAULT_MODEL "granite4.1:3b"

/* Unless `fresh` is set, mellea is imported once and each probe runs in a fork. */
struct provider *mellea_provider_new(const char *python, bool fresh);

/* Imports mellea and returns {mellea, python, pydantic, ollama, openai, source}, the last being a digest of its
 * files. Call it first. It runs the engine. */
struct value *mellea_provider_versions(struct provider *provider, struct engine *engine, GError **error);

/* Calls the backend before any fork, as often as pays for that many probes, so that none has to do the lazy imports. A
 * mellea that cannot make the call is left for the claims to judge. It runs the engine. */
void mellea_provider_warm_up(struct provider *provider, struct engine *engine, const char *backend, size_t probes);
