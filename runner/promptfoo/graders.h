#pragma once

#include "runner/engine/provider.h"

/* The models that grade where a config names none, as promptfoo chooses them. */
extern const struct grader_source promptfoo_graders;
