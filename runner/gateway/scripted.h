/* Plays the model: gives a script's replies in the form that a real server would. */
#pragma once

#include "runner/gateway/protocol.h"
#include "runner/gateway/script.h"

struct scripted_answer {
    int status;
    const char *content_type;
    GString *body;       /* the caller's */
    bool overrun;        /* the script had no reply left */
    const char *problem; /* the reply is not of a kind that the endpoint gives; or NULL */
};

/* A request with a list of prompts or inputs takes a reply for each. See script_next() for `uses`, which is
 * NULL for a script that answers only this request. Such a script may also have `thinking`, and `calls`: a list of
 * {tool, arguments}. */
struct scripted_answer scripted_answer(const struct value *script, GArray *uses, const struct endpoint *endpoint,
                                       const struct value *request);

/* A reply that protocol_decode() read, as the server sent it. */
struct scripted_answer scripted_repeat(const struct value *response, const struct endpoint *endpoint);
