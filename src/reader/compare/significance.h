/* Whether a time has grown by more than its noise. A run is one observation, however many calls it
 * has, since those share the machine's mood. docs/comparing.md gives the method. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

/* Each series has a value for each of the runs before, and then for each of the runs after. */
struct sides {
    size_t before;
    size_t after;
};

/* After less before, with its standard error and the degrees of freedom of that. */
struct contrast {
    double rise;
    double error;
    size_t freedom;
    double noise; /* The standard deviation of one run. */
};

void sort_values(double *values, size_t count);
double mean_of(const double *values, size_t count);

/* The mean after less the mean before. */
double rise_of(struct sides sides, const double *values);

/* The mean without the largest fifth, as noise only ever adds time. */
double typical_time(struct arena *arena, const double *values, size_t count);

/* Whether there are enough runs to measure their noise. All below needs that, and libm. */
bool sides_suffice(struct sides sides);

/* The difference of the sides' typical values, which are logarithms of times. */
struct contrast contrast_direct(struct arena *arena, struct sides sides, const double *logs);

/* The difference of their means, less what the covariate `machine` accounts for. */
struct contrast contrast_adjusted(struct sides sides, const double *logs, const double *machine);

/* The chance that noise alone would make the rise come out more than `excess` above the truth. */
double contrast_chance(struct contrast contrast, double excess);

/* How many runs a side would show such a rise with that chance, in four comparisons out of five.
 * It stops at 1000. */
size_t runs_needed(double rise, double noise, double chance);
