/* Which weights a model's name stands for on a server, and that server's version. Only Ollama tells. */
#pragma once

#include "runner/gateway/upstream.h"

struct identity {
    char *problem; /* the server could not be asked, or its model is no longer the one that it had at first */
    char *digest;  /* empty where unknown, like `server` */
    char *server;
};

struct identities;

/* `arrived` is called whenever a server has answered, or failed to. */
struct identities *identities_new(struct upstream *upstream, void (*arrived)(void *data), void *data);
void identities_free(struct identities *identities);

/* Returns what the server said to a question put at the monotonic time `since_us` or later. If there is no such answer
 * yet, it is asked for, and the result is NULL. The digest never changes. The result belongs to `identities`. */
const struct identity *identities_get(struct identities *identities, const char *root, const char *const *headers,
                                      const char *model, gint64 since_us);
