/* Which weights a model's name stands for on a server, and that server's version. Only Ollama tells. */
#pragma once

#include "runner/gateway/upstream.h"

struct identity {
    bool pending;
    char *problem; /* the server could not be asked */
    char *digest;  /* empty where unknown, like `server` */
    char *server;
};

struct identities;

/* `arrived` is called whenever an identity stops being pending. */
struct identities *identities_new(struct upstream *upstream, void (*arrived)(void *data), void *data);
void identities_free(struct identities *identities);

/* Returns what is known, first asking the server if it has not been asked, or if that failed and `again` is set. The
 * result belongs to `identities`. */
const struct identity *identities_get(struct identities *identities, const char *root, const char *const *headers,
                                      const char *model, bool again);
