/* One recorded call, as a map:
 *
 *   key, repeat, occurrence               what identifies it
 *   method, path, request                 what was sent, scrubbed
 *   status, content_type, reply           what came back, scrubbed
 *   latency_us, recorded                  how long it took, and when, in seconds since 1970
 *   model, digest, server                 who answered; empty where unknown
 */
#pragma once

#include "core/value.h"

/* Starts a recording with its key, method, path, request and model. `variant` may be NULL.
 *
 * In a JSON body, white space and the order of keys do not count, except in a schema and in a tool's arguments: the
 * model is given those in order. */
struct value *recording_new(const char *method, const char *path, const GString *request, const char *variant);

/* KEY.REPEAT.OCCURRENCE */
char *recording_id(const struct value *recording);

/* The day on which it was recorded, in UTC, as YYYY-MM-DD. */
char *recording_date(const struct value *recording);

/* The request as its key sees it: JSON with its envelope sorted, or else text. */
struct value *recording_request(const struct value *recording);

/* The reply without what differs each time a model gives the same answer: its ids, times and durations. That is JSON,
 * or a list of a stream's chunks. Any other reply is given as its bytes. */
struct value *recording_answer(const struct value *recording);

/* Whether it came by route_url(), which is when the model's identity is known. */
bool recording_is_served(const struct value *recording);

gint64 recording_integer(const struct value *recording, const char *member);
