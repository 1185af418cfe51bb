/* The environment of a probe or a program: it leads to the gateway, and holds no secret. */
#pragma once

#include "runner/gateway/gateway.h"

/* The text of network_guard.py. */
extern const char confinement_guard[];

/* Our environment with dummies for its secrets and no proxies. A worker starts in this. */
char **confinement_environment(void);

/* A map of the variables that send each client to the route, for the guard's enter(). */
struct value *confinement_variables(struct route *route, GError **error);
