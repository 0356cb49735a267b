/* Whether a time has grown by more than its noise. A run is one observation, however many calls it
 * has, since those share the machine's mood. docs/comparing.md gives the method. */
#pragma once

#include "base/job.h"

#include <stdbool.h>

/* Each series has a value for each of the runs before, and then for each of the runs after. */
struct sides {
    size_t before;
    size_t after;
};

/* The mean of the smallest three fifths, as noise only ever adds time. */
double typical_time(struct job *job, const double *values, size_t count);

/* Whether there are so many ways to part the runs that a test can reach SIGNIFICANT. */
bool sides_suffice(struct sides sides);

#define SIGNIFICANT 0.05

/* For each series, the chance that noise alone would make any of them rise so clearly. */
void rise_chances(struct job *job, struct sides sides, const double *const *series, size_t count,
                  double *chances);
