/* A scaling study: runs of one program at several sizes. docs/scaling.md gives the method. */
#pragma once

#include "reader/topics/account/states.h"
#include "reader/topics/description/description.h"

/* One run, or the median of the repeats of one size. Efficiencies are in percent, or NaN. */
struct sized_run {
    const char *path;
    const char *arguments; /* Those of its program. */
    struct description description;
    double size;
    int64_t wall_ns;
    double useful_ns; /* Of all its threads. */
    double parallel_efficiency;
    double load_balance;
    double comm_efficiency;
    double openmp_efficiency;

    int64_t repeats;
    int64_t fastest_ns;
    int64_t slowest_ns;
    double speedup;
    double efficiency;
    double computation_scaling;
};

struct loss {
    text_list path;
    double share; /* In percent of the largest run's time. */
    const char *state;
    const char *phrase;  /* For that state. */
    const char *awaited; /* The code that it waits for, or NULL. */
    double smallest_ns;  /* Its self time on the average thread. */
    double largest_ns;
};

struct study {
    struct arena *arena;
    const char *by; /* "ranks", "threads", a label's key, or NULL to choose. */
    bool is_weak;
    bool takes_any_program;
    /* Gives `use` the report on a profile, in an arena that ends with the call. */
    void (*read)(struct arena *arena, const char *path,
                 void (*use)(const struct report *report, void *data), void *data);

    ARRAY(struct sized_run) all;
    struct texts names;
    struct metrics metrics;
    struct table *runs; /* These two are made by study_finish. */
    struct table *losses;
    struct texts warnings;
};

#define STUDY_WARN(study, ...)                                                                     \
    texts_add((study)->arena, &(study)->warnings, arena_format((study)->arena, __VA_ARGS__))

extern const struct schema study_runs_schema;
extern const struct schema study_losses_schema;

void study_add(struct study *study, const char *path);

/* Fails the arena if the runs cannot be compared. */
void study_finish(struct study *study);

/* Two steps of that. The first settles `by`, and each run's size. */
void study_find_sizes(struct study *study);
void study_find_losses(struct study *study, const struct sized_run *smallest,
                       const struct sized_run *largest);

/* What a time of the smallest run would be in another, if it scaled perfectly. */
double study_ideal(const struct study *study, const struct sized_run *smallest,
                   const struct sized_run *run, double ns);

/* A copy that outlasts its report. */
const char *study_keep(struct study *study, const char *text);

/* CSV has one table, so `table` is "runs" or "losses". Text shows `most` losses, or all for 0. */
void study_write(struct study *study, enum format format, const char *table, size_t most,
                 const struct terminal *terminal);
