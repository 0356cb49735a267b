/* The time by which each call path of the largest run is over its ideal. */
#include "reader/scale/study.h"

#include "base/text.h"
#include "reader/table/view.h"
#include "reader/topics/account/account.h"
#include "reader/topics/causes/causes.h"

#include <string.h>

#define LEAST_LOSS 0.05 /* In percent. */

/* A path's self time on the average thread, in the smallest run and in the largest. */
struct times {
    double ns[2][THREAD_STATES];
};

struct reading {
    struct study *study;
    struct table *paths;
    size_t side;
    const char *awaited[THREAD_STATES]; /* The code that the largest run waits for most. */
};

static const struct schema paths_schema = {.noun = "", .record_size = sizeof(struct times)};

static struct times *times_under(struct reading *reading, uint32_t parent, const char *name,
                                 uint32_t *row) {
    struct study *study = reading->study;
    *row = table_row(reading->paths, parent, texts_add(study->arena, &study->names, name));
    return table_record(reading->paths, *row);
}

static void note_awaited(struct reading *reading, const struct report *report) {
    const struct table *causes =
        ((const struct causes *)report_state(report, &causes_topic))->table;
    struct view view = view_of(causes, false);
    FOR_EACH (line, view.lines) {
        struct cell kind = table_cell(causes, line->row, schema_column(causes->schema, "kind"));
        const char **awaited =
            &reading->awaited[strcmp(kind.text, "mpi") == 0 ? IN_MPI : IN_OPENMP];
        if (!*awaited)
            *awaited = study_keep(reading->study, table_label(causes, line->row));
    }
}

static void read_tree(const struct report *report, void *data) {
    struct reading *reading = data;
    const struct table *tree = ((const struct account *)report_state(report, &account_topic))->tree;
    const struct description *run = description_of(report);
    double cores = (double)(run->ranks * run->threads);
    /* Threads that idle between constructs are charged to the serial code that they wait for. */
    double serial_ns = (double)branch_at(tree, 0)->stakes_ns[STAKE_SERIAL];
    uint32_t idle = serial_ns > 0
                        ? table_find(tree, 0, texts_find(tree->schema->names, BETWEEN_CONSTRUCTS))
                        : NONE;
    double idle_factor = idle == NONE ? 0 : (double)branch_at(tree, idle)->self_ns / serial_ns;
    uint32_t *rows = arena_alloc(report->arena, tree->rows.count, sizeof *rows);
    for (uint32_t row = 1; row < tree->rows.count; row++) {
        const struct branch *branch = branch_at(tree, row);
        uint32_t parent = rows[tree->rows.items[row].parent];
        double *own =
            times_under(reading, parent, table_label(tree, row), &rows[row])->ns[reading->side];
        double *above = ((struct times *)table_record(reading->paths, parent))->ns[reading->side];
        for (size_t state = 0; row != idle && state < THREAD_STATES; state++) {
            double ns = (double)branch->states.ns[state];
            ns += state == IN_OPENMP ? idle_factor * (double)branch->stakes_ns[STAKE_SERIAL] : 0;
            own[state] += ns / cores;
            above[state] -= ns / cores;
        }
    }
    if (!table_has_rows(tree))
        STUDY_WARN(reading->study, "'%s' was not sampled throughout, so no path's loss is known",
                   arena_quote(reading->study->arena, report->profile->folder));
    times_under(reading, 0, "(before and after the threads' lives)", rows)
        ->ns[reading->side][IN_OTHER] =
        (double)report->profile->wall_ns - (double)branch_at(tree, 0)->states.total_ns / cores;
    if (reading->side)
        note_awaited(reading, report);
}

void study_find_losses(struct study *study, const struct sized_run *smallest,
                       const struct sized_run *largest) {
    struct reading reading = {
        study, .paths = table_new(schema_open(&paths_schema, &study->metrics, &study->names))};
    size_t warnings = study->warnings.count;
    for (; reading.side < 2; reading.side++)
        study->read(study->arena, (reading.side ? largest : smallest)->path, read_tree, &reading);
    if (study->warnings.count > warnings)
        return;
    FOR_RECORDS (const struct times, times, reading.paths) {
        struct loss loss = {0};
        enum thread_state worst = 0;
        double excess[THREAD_STATES];
        for (enum thread_state state = 0; state < THREAD_STATES; state++) {
            excess[state] =
                times->ns[1][state] - study_ideal(study, smallest, largest, times->ns[0][state]);
            worst = excess[state] > excess[worst] ? state : worst;
            loss.share += 100 * excess[state] / (double)largest->wall_ns;
            loss.smallest_ns += times->ns[0][state];
            loss.largest_ns += times->ns[1][state];
        }
        if (loss.share < LEAST_LOSS)
            continue;
        loss.path = table_path(reading.paths, table_row_of(reading.paths, times));
        loss.state = state_names[worst].key;
        loss.phrase = state_names[worst].phrase;
        const char *name = loss.path.items[loss.path.count - 1];
        if (patterns_match("MPI_*", name) && !patterns_match(MPI_LIFE_CALLS, name))
            loss.awaited = reading.awaited[IN_MPI];
        else if (patterns_match("omp barrier*", name))
            loss.awaited = reading.awaited[IN_OPENMP];
        table_add(study->losses, 0, NONE, &loss);
    }
}
