/* Two t tests: on trimmed means (Yuen and Dixon), and with a covariate. */
#include "reader/compare/significance.h"

#include "base/libm.h"

#include <stdlib.h>
#include <string.h>

/* No difference counts as clearer than it would be with this much noise. */
#define LEAST_NOISE 0.005

/* Added to the covariate's sum of squares, so that runs which hardly differ give a slope near 0. */
#define RIDGE 0.01

enum {
    LEAST_RUNS = 3,
    MOST_RUNS = 1000,
};

struct trimmed {
    size_t kept;
    double mean;
    double scatter; /* The sum of squares, with each value left out lowered to the largest kept. */
};

static int by_value(const void *a, const void *b) {
    return COMPARE(*(const double *)a, *(const double *)b);
}

void sort_values(double *values, size_t count) {
    qsort(values, count, sizeof *values, by_value);
}

double mean_of(const double *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

/* The sum of products of two series, about their means. */
static double scatter_of(const double *a, const double *b, size_t count) {
    double means[] = {mean_of(a, count), mean_of(b, count)};
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (a[i] - means[0]) * (b[i] - means[1]);
    return sum;
}

static struct trimmed trim(struct arena *arena, const double *values, size_t count) {
    double *sorted =
        memcpy(arena_alloc(arena, count, sizeof *sorted), values, count * sizeof *sorted);
    sort_values(sorted, count);
    size_t kept = count - count / 5;
    for (size_t i = kept; i < count; i++)
        sorted[i] = sorted[kept - 1];
    struct trimmed trimmed = {kept, mean_of(sorted, kept), scatter_of(sorted, sorted, count)};
    arena_free(sorted);
    return trimmed;
}

double typical_time(struct arena *arena, const double *values, size_t count) {
    return trim(arena, values, count).mean;
}

bool sides_suffice(struct sides sides) {
    return sides.before >= LEAST_RUNS && sides.after >= LEAST_RUNS;
}

/* `weight` times the variance of one run is that of the rise. */
static struct contrast contrast_of(double rise, double scatter, size_t freedom, double weight) {
    double variance = scatter / (double)freedom + LEAST_NOISE * LEAST_NOISE;
    return (struct contrast){rise, libm()->sqrt(variance * weight), freedom,
                             libm()->sqrt(variance)};
}

struct contrast contrast_direct(struct arena *arena, struct sides sides, const double *logs) {
    struct trimmed before = trim(arena, logs, sides.before);
    struct trimmed after = trim(arena, logs + sides.before, sides.after);
    return contrast_of(after.mean - before.mean, before.scatter + after.scatter,
                       before.kept + after.kept - 2,
                       1 / (double)before.kept + 1 / (double)after.kept);
}

double rise_of(struct sides sides, const double *values) {
    return mean_of(values + sides.before, sides.after) - mean_of(values, sides.before);
}

static double scatter_within(struct sides sides, const double *a, const double *b) {
    return scatter_of(a, b, sides.before) +
           scatter_of(a + sides.before, b + sides.before, sides.after);
}

struct contrast contrast_adjusted(struct sides sides, const double *logs, const double *machine) {
    double spread = scatter_within(sides, machine, machine) + RIDGE;
    double slope = scatter_within(sides, machine, logs) / spread;
    double shift = rise_of(sides, machine);
    return contrast_of(rise_of(sides, logs) - slope * shift,
                       scatter_within(sides, logs, logs) - slope * slope * spread,
                       sides.before + sides.after - 3,
                       1 / (double)sides.before + 1 / (double)sides.after + shift * shift / spread);
}

/* For whole degrees of freedom, Student's distribution is a finite series in the cosine of the
 * angle whose tangent is t over their root. */
double contrast_chance(struct contrast contrast, double excess) {
    double tangent = excess / contrast.error / libm()->sqrt((double)contrast.freedom);
    double square = 1 / (1 + tangent * tangent);
    double cosine = libm()->sqrt(square);
    bool odd = contrast.freedom % 2;
    double term = odd ? cosine : 1;
    double sum = 0;
    for (size_t power = odd; power < contrast.freedom - 1; power += 2) {
        sum += term;
        term *= square * (double)(power + 1) / (double)(power + 2);
    }
    sum *= tangent * cosine;
    return MAX(1 - (odd ? (libm()->atan(tangent) + sum) * M_2_PI : sum), 0) / 2;
}

/* The rise that a test sees is this many errors short of the true one, once in five times. */
#define BAD_LUCK 0.84

size_t runs_needed(double rise, double noise, double chance) {
    size_t runs = LEAST_RUNS;
    for (; runs < MOST_RUNS; runs += 1 + runs / 20) {
        size_t kept = runs - runs / 5;
        struct contrast contrast = {rise, noise * libm()->sqrt(2 / (double)kept), 2 * kept - 2,
                                    noise};
        if (contrast_chance(contrast, rise - BAD_LUCK * contrast.error) <= chance)
            break;
    }
    return MIN(runs, MOST_RUNS);
}
