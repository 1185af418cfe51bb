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

/* A request with a list of prompts or inputs takes a reply for each. See script_next() for `uses`. */
struct scripted_answer scripted_answer(const struct value *script, GArray *uses, const struct endpoint *endpoint,
                                       const struct value *request);
