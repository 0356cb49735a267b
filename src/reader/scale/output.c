/* A study's two tables, in each format. */
#include "reader/scale/study.h"

#include "reader/render/render.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/table/view.h"

#include <string.h>

#define LEAST_CLAIMED 2 /* In percent. */

enum {
    LONGEST_PATH = 3,
    WIDEST_NAME = 60
};

#define RUN(field) .at = offsetof(struct sized_run, field)
#define FACTOR(key, title, help)                                                                   \
    COLUMN(#key, title, UNIT_PERCENT, help, RUN(key), REAL | MINOR | SPARSE)

static const char *run_label(const struct cursor *at) {
    return arena_format(at->table->schema->arena, "%.15g",
                        ((const struct sized_run *)at->record)->size);
}

static column_list run_columns(struct arena *arena) {
    struct column all[] = {
        {"size", NULL, UNIT_NUMBER, "What the runs are ordered by", RUN(size), REAL | IDENTIFIES},
        {"ranks", "ranks", UNIT_COUNT, "Its ranks", RUN(description.ranks)},
        {"threads", "threads", UNIT_COUNT, "The threads of each", RUN(description.threads)},
        {"nodes", NULL, UNIT_COUNT, "Its machines", RUN(description.nodes)},
        {"repeats", "runs", UNIT_COUNT, "How many runs have this size", RUN(repeats)},
        {"wall_ns", "time", UNIT_TIME, "The elapsed time of the median one", RUN(wall_ns)},
        {"fastest_ns", NULL, UNIT_TIME, "That of the fastest", RUN(fastest_ns)},
        {"slowest_ns", NULL, UNIT_TIME, "That of the slowest", RUN(slowest_ns)},
        {"speedup", "speed-up", UNIT_NUMBER, "Its work in a second, over the smallest run's",
         RUN(speedup), REAL},
        {"efficiency", "efficiency", UNIT_PERCENT, "That, of the ideal", RUN(efficiency), REAL},
        FACTOR(parallel_efficiency, NULL, "The part of all threads' time that was useful"),
        FACTOR(load_balance, "balance", "The average rank's useful time, of the most"),
        FACTOR(comm_efficiency, "comm.", "The most useful time, of the runtime"),
        FACTOR(openmp_efficiency, "OpenMP", "The useful part of the threads' time outside MPI"),
        FACTOR(computation_scaling, "compute", "The ideal useful time, of the real"),
        {"meta", NULL, UNIT_LIST, "The labels that its runs share", RUN(description.labels), PAIRS},
        {"profile", NULL, UNIT_TEXT, "The median run", RUN(path)},
    };
    return COLUMNS(arena, all);
}

const struct schema study_runs_schema =
    TABLE("runs", "size", "Each size, from the smallest", run_columns, struct sized_run,
          .unique = true, .json = "runs", .tab = "Scaling", .shown = ALL_ROWS, .label = run_label);

#define LOSS(field) .at = offsetof(struct loss, field)

static const char *loss_label(const struct cursor *at) {
    return path_joined(at->table->schema->arena, ((const struct loss *)at->record)->path,
                       LONGEST_PATH, 0);
}

static column_list loss_columns(struct arena *arena) {
    struct column all[] = {
        {"path", NULL, UNIT_PATH, "The call path", LOSS(path), IDENTIFIES},
        {"share", "loses", UNIT_PERCENT, "Its time over the ideal, of the largest run", LOSS(share),
         REAL | ADDS},
        {"smallest_ns", "smallest", UNIT_TIME, "Its self time on the smallest run's average thread",
         LOSS(smallest_ns), REAL | MINOR},
        {"largest_ns", "largest", UNIT_TIME, "The same in the largest run", LOSS(largest_ns),
         REAL | MINOR},
        {"state", NULL, UNIT_TEXT, "The state in which it loses most", LOSS(state), IDENTIFIES},
        {NULL, "mostly in", UNIT_TEXT, LOSS(phrase)},
        {"awaited", NULL, UNIT_TEXT, "The code that the run waits for most", LOSS(awaited)},
    };
    return COLUMNS(arena, all);
}

const struct schema study_losses_schema =
    TABLE("losses", "path", "The call paths that lose scaling", loss_columns, struct loss,
          .sort = "share", .unique = true, .json = "losses", .tab = "Scaling",
          .widest = WIDEST_NAME, .label = loss_label);

static const char *title_of(const struct study *study) {
    const char *program = study->all.items->description.program;
    return arena_format(study->arena, "%s scaling%s%s over %s", study->is_weak ? "weak" : "strong",
                        program ? " of " : "", program ? name_safe(study->arena, program) : "",
                        name_safe(study->arena, study->by));
}

static const char *claim_of(const struct study *study) {
    struct arena *arena = study->arena;
    size_t last = study->runs->rows.count - 1;
    struct view view = view_of(study->losses, false);
    const struct loss *loss =
        table_record(study->losses, view.lines.count ? view.lines.items->row : 0);
    const char *claim = arena_format(
        arena, "From %s = %s to %s, the efficiency is %.0f%%.", name_safe(arena, study->by),
        table_label(study->runs, 1), table_label(study->runs, (uint32_t)last),
        ((const struct sized_run *)table_record(study->runs, last))->efficiency);
    if (loss->share < LEAST_CLAIMED)
        return claim;
    return arena_format(arena, "%s The largest loss is %.0f%% of the run, in %s (%s%s%s).", claim,
                        loss->share, path_joined(arena, loss->path, LONGEST_PATH, WIDEST_NAME),
                        loss->phrase, loss->awaited ? "; the run waits most for " : "",
                        loss->awaited ? name_safe(arena, loss->awaited) : "");
}

static void write_text(struct study *study, size_t most, const struct terminal *terminal) {
    note_list notes = {0};
    NOTE(study->arena, notes, PAINT_BOLD, "takt: %s\n", title_of(study));
    render_notes(notes, terminal);
    render_claim(study->arena, claim_of(study), terminal);
    fputc('\n', terminal->stream);
    struct schema *runs = study->runs->schema;
    runs->title = name_safe(study->arena, study->by);
    schema_column(runs, "speedup")->format = "%.2f";
    FOR_EACH (column, runs->columns)
        if ((*column)->unit == UNIT_COUNT && strcmp((*column)->key, study->by) == 0)
            (*column)->title = NULL;
    render_grid(study->runs, terminal);
    study->losses->schema->shown = (uint32_t)MIN(most, ALL_ROWS);
    if (table_has_rows(study->losses)) {
        fputc('\n', terminal->stream);
        render_grid(study->losses, terminal);
    }
    render_warnings(&study->warnings, terminal);
}

static void write_json(const struct study *study, struct json *json) {
    json_open(json, NULL, '{');
    json_text(json, "title", title_of(study), true);
    json_text(json, "summary", claim_of(study), true);
    json_text(json, "by", study->by, false);
    json_flag(json, "weak", study->is_weak);
    json_texts(json, "warnings", study->warnings.items, study->warnings.count, true);
    render_json_tables((struct table *[]){study->runs, study->losses}, 2, json);
    json_close(json, '}');
}

void study_write(struct study *study, enum format format, const char *table, size_t most,
                 const struct terminal *terminal) {
    if (format == FORMAT_TEXT) {
        write_text(study, most, terminal);
    } else if (format == FORMAT_CSV) {
        render_csv(set_of_table(strcmp(table, "runs") == 0 ? study->runs : study->losses),
                   terminal->stream);
    } else if (format == FORMAT_JSON) {
        write_json(study, &(struct json){.stream = terminal->stream});
    } else {
        struct json json = page_begin(terminal->stream);
        write_json(study, &json);
        page_begin_extras(&json);
        json_open(&json, NULL, '{');
        render_page_tables((struct table *[]){study->runs, study->losses}, 2, &json);
        json_close(&json, '}');
        page_end(&json);
    }
}
