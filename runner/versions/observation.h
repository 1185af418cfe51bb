/* What a run showed, without the accidents of where it ran. */
#pragma once

#include "core/value.h"

/* From the evidence of program_submit(), and the `folders` of its host. Returns
 *
 *   {raised: "Type: message", exit, stdout, stderr, output, calls: [request], warnings: {KEY: text}, refused: {HOST:
 * HOST}, at: {raised: "FILE:LINE", calls: [...], warnings: {...}}}
 *
 * in which the environment's folders and the gateway's address have one name on both sides. What was printed is as a
 * terminal would show it, without colours, progress bars, and the frames of a traceback that are inside a library.
 * A request has its `endpoint` as one more member. */
struct value *observation_new(const struct value *evidence, const struct value *folders);

/* Whether it ended with an exception or an exit code other than 0. */
bool observation_failed(const struct value *observation);
