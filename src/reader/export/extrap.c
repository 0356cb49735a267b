#include "reader/export/extrap.h"

#include "reader/export/names.h"
#include "reader/output/output.h"
#include "reader/table/weights.h"

#include <errno.h>
#include <math.h>
#include <string.h>

struct experiment *experiment_new(struct arena *arena, size_t runs) {
    struct experiment *experiment = arena_alloc(arena, 1, sizeof *experiment);
    *experiment = (struct experiment){arena, .metrics.arena = arena};
    experiment->paths =
        table_new(schema_open(&(struct schema){.noun = "", .record_size = runs * sizeof(double)},
                              &experiment->metrics, &experiment->names));
    return experiment;
}

/* An arrow parts the names of a path, so that of a C++ operator becomes one character. */
static const char *without_arrows(struct arena *arena, const char *name) {
    for (const char *arrow; (arrow = strstr(name, "->"));)
        name = arena_format(arena, "%.*s→%s", (int)(arrow - name), name, arrow + 2);
    return *name ? name : EMPTY_NAME;
}

void experiment_add(struct experiment *experiment, const struct report *report,
                    struct table_set set) {
    struct arena *arena = experiment->arena;
    const struct description *own = description_of(report);
    const struct table *tree = set_weigh(set);
    experiment->in_seconds = set_weighs_time(set);
    double unit = (double)(own->ranks * own->threads) * (experiment->in_seconds ? 1e9 : 1);
    uint32_t *rows = arena_alloc(report->arena, tree->rows.count, sizeof *rows);
    for (uint32_t row = 1; row < tree->rows.count; row++) {
        const char *name = without_arrows(report->arena, table_label(tree, row));
        rows[row] = table_row(experiment->paths, rows[tree->rows.items[row].parent],
                              texts_add(arena, &experiment->names, name));
        ((double *)table_record(experiment->paths, rows[row]))[experiment->runs.count] +=
            (double)((const struct weighed *)table_record(tree, row))->self.whole / unit;
    }
    struct description *kept = ARRAY_PUSH(arena, experiment->runs);
    *kept = (struct description){.ranks = own->ranks, own->threads};
    FOR_EACH (label, own->labels)
        *ARRAY_PUSH(arena, kept->labels) = arena_format(arena, "%s", *label);
}

static void offer_parameter(struct experiment *experiment, const char *key) {
    double first = description_size(experiment->runs.items, key);
    bool varies = false;
    FOR_EACH (run, experiment->runs) {
        double size = description_size(run, key);
        if (!isfinite(size))
            return;
        varies |= size < first || size > first;
    }
    if (varies)
        texts_add(experiment->arena, &experiment->parameters, key);
}

void experiment_finish(struct experiment *experiment) {
    offer_parameter(experiment, "ranks");
    offer_parameter(experiment, "threads");
    FOR_EACH (label, experiment->runs.items->labels)
        offer_parameter(experiment, arena_copy(experiment->arena, *label, strcspn(*label, "=")));
    if (!experiment->parameters.count)
        arena_fail(
            experiment->arena, EINVAL,
            "Extra-P needs several profiles that differ in ranks, in threads, or in a number "
            "that each has from 'takt run --meta KEY=VALUE'");
}

static void put_path(FILE *stream, struct arena *arena, text_list path) {
    FOR_EACH (name, path) {
        char *quoted = name_json(arena, *name);
        fprintf(stream, "%s%.*s", name > path.items ? "->" : "", (int)strlen(quoted) - 2,
                quoted + 1);
        arena_free(quoted);
    }
}

/* Extra-P wants every path in every run, so one that a run lacks has 0 there. */
void experiment_write(const struct experiment *experiment, FILE *stream) {
    struct arena *arena = experiment->arena;
    FOR_RECORDS (const double, weights, experiment->paths) {
        text_list path = table_path(experiment->paths, table_row_of(experiment->paths, weights));
        FOR_EACH (run, experiment->runs) {
            FOR_EACH (key, experiment->parameters) {
                char *quoted = name_json(arena, *key);
                fprintf(stream, "%s%s:", key > experiment->parameters.items ? "," : "{\"params\":{",
                        quoted);
                put_number(stream, description_size(run, *key));
                arena_free(quoted);
            }
            fputs("},\"callpath\":\"", stream);
            put_path(stream, arena, path);
            fprintf(stream,
                    "\",\"metric\":\"%s\",\"value\":", experiment->in_seconds ? "time" : "weight");
            put_number(stream, weights[run - experiment->runs.items]);
            fputs("}\n", stream);
        }
        arena_free(path.items);
    }
}
