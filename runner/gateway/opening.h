/* The calls that a program makes before it has had any answer.
 *
 * The failing stand-in answers once. Of several concurrent calls, none is first in any way that a rerun would repeat,
 * so "once" is all of these. Their answers are held until the program does nothing but wait, which takes as long as
 * the machine's load makes it take. */
#pragma once

#include "runner/gateway/server.h"

struct opening *opening_new(struct loop *loop, const struct client *first);
/* Sends what is still held. */
void opening_free(struct opening *opening);

void opening_hold(struct opening *opening, struct client *client, const char *content_type, const GString *body);
bool opening_is_over(const struct opening *opening);
