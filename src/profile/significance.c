/* A permutation test on a trimmed t statistic, which takes the largest over all series in each
 * permutation (Westfall and Young), so that many regions do not make for many false alarms. */
#include "profile/significance.h"

#include "base/hash.h"

#include <math.h>
#include <stdlib.h>

/* No difference counts as clearer than it would be with this much noise. */
#define LEAST_NOISE 0.005

enum {
    MOST_WAYS = 3500
};

struct ranked {
    double value;
    size_t run;
};

static size_t kept_of(size_t count) {
    return (3 * count + 4) / 5;
}

static int by_value(const void *a, const void *b) {
    return COMPARE(((const struct ranked *)a)->value, ((const struct ranked *)b)->value);
}

static struct ranked *rank(struct job *job, const double *values, size_t count) {
    struct ranked *ranked = job_alloc(job, count, sizeof *ranked);
    for (size_t i = 0; i < count; i++)
        ranked[i] = (struct ranked){values[i], i};
    qsort(ranked, count, sizeof *ranked, by_value);
    return ranked;
}

double typical_time(struct job *job, const double *values, size_t count) {
    struct ranked *ranked = rank(job, values, count);
    double sum = 0;
    for (size_t i = 0; i < kept_of(count); i++)
        sum += ranked[i].value;
    job_free(ranked);
    return sum / (double)kept_of(count);
}

static double ways_of(struct sides sides) {
    double ways = 1;
    for (size_t i = 1; i <= sides.after && ways < 1e9; i++)
        ways = ways * (double)(sides.before + i) / (double)i;
    return ways;
}

bool sides_suffice(struct sides sides) {
    return ways_of(sides) * SIGNIFICANT >= 1;
}

/* The square of t, with its sign, if the runs in `is_after` were the later side. */
static double statistic(const struct ranked *ranked, struct sides sides, const bool *is_after) {
    size_t kept[] = {kept_of(sides.before), kept_of(sides.after)};
    size_t seen[2] = {0};
    double sums[2] = {0};
    double squares[2] = {0};
    for (const struct ranked *at = ranked; at < ranked + sides.before + sides.after; at++) {
        bool side = is_after[at->run];
        if (seen[side]++ < kept[side]) {
            sums[side] += at->value;
            squares[side] += at->value * at->value;
        }
    }
    double means[2];
    double variance = 0;
    for (size_t side = 0; side < 2; side++) {
        double count = (double)kept[side];
        means[side] = sums[side] / count;
        double scatter = MAX(squares[side] - sums[side] * means[side], 0) / MAX(count - 1, 1);
        variance += scatter / count + LEAST_NOISE * LEAST_NOISE * means[side] * means[side];
    }
    double rise = means[1] - means[0];
    return variance > 0 ? rise * fabs(rise) / variance : 0;
}

/* Steps through every arrangement, from the one with all the true values last. */
static void next_way(bool *is_after, size_t count) {
    size_t at = count - 1;
    while (at && is_after[at - 1] >= is_after[at])
        at--;
    if (!at)
        return;
    size_t moved = 0;
    for (size_t i = at; i < count; i++)
        moved += is_after[i];
    is_after[at - 1] = true;
    for (size_t i = at; i < count; i++)
        is_after[i] = i + moved > count;
}

static void shuffle(bool *is_after, size_t count, uint64_t *seed) {
    for (size_t i = count; i > 1; i--) {
        size_t other = hash_word(hash_word(++*seed)) % i;
        bool held = is_after[i - 1];
        is_after[i - 1] = is_after[other];
        is_after[other] = held;
    }
}

void rise_chances(struct job *job, struct sides sides, const double *const *series, size_t count,
                  double *chances) {
    size_t runs = sides.before + sides.after;
    bool *is_after = job_alloc(job, runs, sizeof *is_after);
    for (size_t run = sides.before; run < runs; run++)
        is_after[run] = true;
    struct seen {
        struct ranked *ranked;
        double statistic;
    } *seen = job_alloc(job, count, sizeof *seen);
    for (size_t i = 0; i < count; i++) {
        seen[i].ranked = rank(job, series[i], runs);
        seen[i].statistic = statistic(seen[i].ranked, sides, is_after);
        chances[i] = 0;
    }
    bool all = ways_of(sides) <= MOST_WAYS;
    size_t ways = all ? (size_t)(ways_of(sides) + 0.5) : MOST_WAYS;
    uint64_t seed = 0;
    for (size_t way = 0; way < ways; way++) {
        double largest = -INFINITY;
        for (size_t i = 0; i < count; i++) {
            double value = statistic(seen[i].ranked, sides, is_after);
            largest = MAX(largest, value);
        }
        for (size_t i = 0; i < count; i++)
            chances[i] += largest >= seen[i].statistic;
        if (all)
            next_way(is_after, runs);
        else
            shuffle(is_after, runs, &seed);
    }
    for (size_t i = 0; i < count; i++) {
        chances[i] /= (double)ways;
        job_free(seen[i].ranked);
    }
    job_free(seen);
    job_free(is_after);
}
