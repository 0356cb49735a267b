#include "reader/scale/study.h"

#include "reader/table/units.h"
#include "reader/topics/ranks/ranks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *study_keep(struct study *study, const char *text) {
    uint32_t name = text ? texts_add(study->arena, &study->names, text) : NONE;
    return text ? study->names.items[name] : NULL;
}

static text_list keep_list(struct study *study, text_list list) {
    text_list kept = {0};
    FOR_EACH (text, list)
        *ARRAY_PUSH(study->arena, kept) = study_keep(study, *text);
    return kept;
}

/* A launcher's own words come before the program's name. */
static const char *arguments_of(const char *command, const char *program) {
    for (const char *at = command; at && program && *program && (at = strstr(at, program)); at++)
        if (at == command || at[-1] == ' ' || at[-1] == '/')
            return strchrnul(at, ' ');
    return "";
}

struct adding {
    struct study *study;
    const char *path;
};

static void add_run(const struct report *report, void *data) {
    struct study *study = ((struct adding *)data)->study;
    const char *path = ((struct adding *)data)->path;
    const struct profile *profile = report->profile;
    if (!profile->complete || profile->wall_ns <= 0) {
        STUDY_WARN(study, "'%s' is left out: it is a partial profile, so its times are short",
                   arena_quote(study->arena, path));
        return;
    }
    const struct description *own = description_of(report);
    const struct table *table = ((const struct ranks *)report_state(report, &ranks_topic))->balance;
    const struct balance *balance = table_record(table, 0);
    double cores = (double)(own->ranks * own->threads);
    *ARRAY_PUSH(study->arena, study->all) = (struct sized_run){
        path,
        study_keep(study, arguments_of(profile->command, own->program)),
        {study_keep(study, own->program), own->ranks, own->threads, own->nodes,
         keep_list(study, own->cpus), keep_list(study, own->mpi), keep_list(study, own->compilers),
         keep_list(study, own->labels)},
        .wall_ns = profile->wall_ns,
        table->present ? cores * (double)balance->runtime_ns * balance->parallel_efficiency / 100
        : cores == 1   ? (double)profile->wall_ns
                       : NAN,
        table->present ? balance->parallel_efficiency : NAN,
        balance->ranks ? balance->load_balance : NAN,
        balance->ranks ? balance->comm_efficiency : NAN,
        balance->openmp_efficiency};
}

void study_add(struct study *study, const char *path) {
    study->read(study->arena, path, add_run, &(struct adding){study, path});
}

static int by_size(const void *left, const void *right) {
    const struct sized_run *a = left;
    const struct sized_run *b = right;
    int order = COMPARE(a->size, b->size);
    order = order ? order : COMPARE(a->description.ranks, b->description.ranks);
    return order ? order : COMPARE(a->description.threads, b->description.threads);
}

static int by_size_then_time(const void *left, const void *right) {
    const struct sized_run *a = left;
    const struct sized_run *b = right;
    int order = by_size(a, b);
    order = order ? order : COMPARE(a->wall_ns, b->wall_ns);
    return order ? order : strcmp(a->path, b->path);
}

/* The median run, with the labels that all the repeats have. */
static struct sized_run median_of(struct study *study, const struct sized_run *runs, size_t count) {
    struct sized_run median = runs[(count - 1) / 2];
    text_list shared = {0};
    FOR_EACH (label, median.description.labels) {
        size_t holders = 0;
        for (size_t i = 0; i < count; i++)
            FOR_EACH (other, runs[i].description.labels)
                holders += *other == *label;
        if (holders == count)
            *ARRAY_PUSH(study->arena, shared) = *label;
    }
    median.description.labels = shared;
    median.repeats = (int64_t)count;
    median.fastest_ns = runs->wall_ns;
    median.slowest_ns = runs[count - 1].wall_ns;
    return median;
}

double study_ideal(const struct study *study, const struct sized_run *smallest,
                   const struct sized_run *run, double ns) {
    return study->is_weak ? ns : ns * smallest->size / run->size;
}

static double useful_per_thread(const struct sized_run *run) {
    return run->useful_ns / (double)(run->description.ranks * run->description.threads);
}

void study_finish(struct study *study) {
    study_find_sizes(study);
    study->metrics.arena = study->arena;
    study->runs = table_new(schema_open(&study_runs_schema, &study->metrics, &study->names));
    study->losses = table_new(schema_open(&study_losses_schema, &study->metrics, &study->names));
    study->losses->present = true;
    struct sized_run *all = study->all.items;
    qsort(all, study->all.count, sizeof *all, by_size_then_time);
    for (size_t first = 0, end = 0; first < study->all.count; first = end) {
        while (end < study->all.count && by_size(all + first, all + end) == 0)
            end++;
        struct sized_run median = median_of(study, all + first, end - first);
        table_add(study->runs, 0, NONE, &median);
    }
    const struct sized_run *smallest = table_record(study->runs, 1);
    FOR_RECORDS (struct sized_run, run, study->runs) {
        run->efficiency = percent_of(study_ideal(study, smallest, run, (double)smallest->wall_ns),
                                     (double)run->wall_ns);
        run->speedup = run->efficiency / 100 * run->size / smallest->size;
        run->computation_scaling = percent_of(
            study_ideal(study, smallest, run, useful_per_thread(smallest)), useful_per_thread(run));
    }
    study_find_losses(study, smallest, table_record(study->runs, study->runs->rows.count - 1));
}
