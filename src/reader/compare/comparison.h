/* Two sets of runs, with the rows of their tables matched by path. */
#pragma once

#include "reader/compare/significance.h"
#include "reader/report/report.h"

enum change_kind {
    CHANGE_TOTAL, /* A time. These three are as in enum compared. */
    CHANGE_TIMED,
    CHANGE_SAMPLED,
    CHANGE_AMOUNT, /* Anything else, which is never judged. */
};

/* What is compared of one table: its rows' weights, or its counters. */
struct section {
    const char *name;
    const struct schema *schema;
    enum change_kind kind;
    enum unit unit;
    bool of_counters;
    bool has_paths;
    bool shown;
    bool judged;
};

enum measure {
    MEASURE_TOTAL, /* Nanoseconds, or a counter's value. */
    MEASURE_SELF,
    MEASURE_CALLS,   /* Or a function's samples. */
    MEASURE_OUTLIER, /* How much of the total one interrupted call could account for. */
    MEASURE_CAPPED,  /* The total if no call took over twice the median, or 0 for few calls. */
    MEASURE_THREADS, /* How many threads the times are the sum of, or 0 if the table does not say.
                      */
    MEASURE_ERROR,   /* The error bar of a total that is an estimate, or 0. */
    MEASURE_SELF_ERROR,
    MEASURES
};

enum verdict {
    VERDICT_NONE, /* It is not judged: a counter, say. */
    VERDICT_SAME, /* Within the threshold. */
    VERDICT_MINOR,
    VERDICT_NOISE,
    VERDICT_FASTER,
    VERDICT_SLOWER,
    VERDICT_NEW,
    VERDICT_GONE,
    VERDICTS
};

struct change {
    const struct section *section;
    enum change_kind kind;
    uint32_t row;                /* In `paths`, whose outermost rows stand for the sections. */
    bool seen[2];                /* Before and after. */
    double *values[MEASURES];    /* For each run. */
    double typical[MEASURES][2]; /* For each side. */
    double chance;               /* That noise would give such a change, or NaN if not tested. */
    double net_ratio;            /* After over before, as that test found it, or NaN. */
    enum verdict verdict;
    bool fails;         /* It is clearly slower, even if it is called new. */
    size_t runs_needed; /* On each side, to tell it from the noise. 0 if that does not apply. */
};

/* These are in millionths, as the options have them. */
struct gate {
    int64_t threshold;
    int64_t least_share;
    int64_t noise; /* What is assumed where there are too few runs to measure it. */
    int64_t relative;
};

/* What the machine's speed in a run is read from. Waiting for a busy machine lengthens the regions'
 * self times, but hardly the others. */
enum basis {
    BASIS_SELF,
    BASIS_CAPPED,
    BASIS_SAMPLES,
    BASES
};

/* The median of fewer rows than this could be the one that changed. */
enum {
    LEAST_REFERENCES = 3
};

struct job_size {
    int64_t ranks;
    int64_t threads; /* Of each. */
};

struct comparison {
    struct arena *arena;
    struct sides sides;
    struct gate gate;
    const char *table; /* The one that was asked for, or NULL. */
    struct texts names;
    struct metrics metrics;
    struct table *paths;
    ARRAY(struct section *) sections;
    ARRAY(struct change) changes; /* Once judged, with the largest of each section first. */
    struct texts warnings;
    struct profile *first;
    size_t runs;             /* So far. */
    double *busy_ns;         /* For each run, the time that shares are of. */
    double least_ns;         /* A smaller change is minor. */
    double *factors[BASES];  /* How much longer than usual each run took. NULL if unknown. */
    struct job_size *sizes;  /* Of each run. */
    const char *per;         /* "rank" or "thread" if the times are averages, or else NULL. */
    bool judges_functions;   /* The regions cover too little of the run. */
    double machine_slowdown; /* Under `relative`, the factor that was taken out. */
    size_t regressions;
};

/* Starts a comparison of the usual tables, or of the one that is named. */
struct comparison *comparison_new(struct arena *arena, struct sides sides, const char *table);

/* Adds a run: first those before, and then those after. */
void comparison_add(struct comparison *comparison, const struct topic *const *topics,
                    struct profile *profile);

/* Whether any of its sections is judged. */
bool comparison_has_verdicts(const struct comparison *comparison);

void comparison_judge(struct comparison *comparison, struct gate gate);

/* A step of that: sets `factors`, from the rows with more self time than `least_ns`. */
void comparison_gauge_machine(struct comparison *comparison, double least_ns);

/* Another: gives their verdicts to the changes that are clear, if the sides suffice, and says how
 * many runs the others need. */
void comparison_test(struct comparison *comparison);

bool change_is_judged(const struct comparison *comparison, const struct change *change);

/* The machine's factor in each run, in all and as it goes with one measure. NULL if unknown. */
const double *comparison_factors(const struct comparison *comparison);
const double *change_factors(const struct comparison *comparison, const struct change *change,
                             enum measure measure);

/* Whether a side's time is an estimate, where `measure` is MEASURE_TOTAL or MEASURE_SELF. */
bool change_is_estimate(const struct change *change, enum measure measure, bool after);

/* The sum of the two sides' error bars, as a share of the time before. */
double change_doubt(const struct change *change);

/* The measure that a change is judged by. */
enum measure change_measure(const struct change *change);

/* Whether it had next to no time before, so that a percentage would be absurd. */
bool change_is_new(const struct change *change);

/* After less before, and that as a share of before (NaN if that is 0, or if it is new). */
double change_amount(const struct change *change, enum measure measure);
double change_ratio(const struct change *change);

/* Writes in any format but HTML. Text shows `most` rows of each section, or all for 0, and every
 * one that is slower. */
void comparison_write(struct comparison *comparison, enum format format, size_t most,
                      const struct terminal *terminal);
