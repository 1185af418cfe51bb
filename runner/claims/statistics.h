/* 95% intervals for proportions, and the rules that turn them into outcomes. docs/experiments.md explains them. */
#pragma once

#include "results/claim.h"

/* A difference in rates below this is too small to be worth a workaround. */
#define SMALLEST_EFFECT 0.20

struct proportion {
    size_t successes;
    size_t samples;
};

/* Wilson's score interval. With no samples it runs from 0 to 1. */
struct interval statistics_wilson(struct proportion proportion);

/* Newcombe's hybrid score interval for the treatment's rate minus the control's. */
struct interval statistics_newcombe(struct proportion treatment, struct proportion control);

/* Whether the treatment raises the rate. */
enum outcome statistics_decide_comparison(struct proportion treatment, struct proportion control);

/* Whether the rate lies between `min` and `max`. */
enum outcome statistics_decide_rate(struct proportion proportion, double min, double max);
