#include "reader/topics/description/description.h"

#include "base/quantity.h"
#include "reader/table/view.h"
#include "reader/topics/account/account.h"
#include "store/description.h"
#include "store/messages.h"
#include "store/optional.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum fact_kind {
    FACT_HOST,
    FACT_CPU,
    FACT_MPI,
    FACT_COMPILER
};

struct labelled {
    int64_t precedence;
    const char *value;
};

struct state {
    struct table *whole;
    struct table *labels;
    struct table *facts; /* A row for each distinct text, whose record is its kind. */
};

#define DESCRIBED(field) .at = offsetof(struct description, field)

static column_list columns(struct arena *arena) {
    struct column all[] = {
        {"program", "program", UNIT_TEXT, "The program with most of the time", DESCRIBED(program)},
        {"ranks", "ranks", UNIT_COUNT, "The ranks that have data", DESCRIBED(ranks)},
        {"threads", "threads", UNIT_COUNT, "The threads that work in each", DESCRIBED(threads)},
        {"nodes", "nodes", UNIT_COUNT, "The machines that they ran on", DESCRIBED(nodes)},
        {"cpus", "CPU", UNIT_LIST, "Those machines' processors", DESCRIBED(cpus), NULL_IF_EMPTY},
        {"mpi", "MPI", UNIT_LIST, "The MPI library", DESCRIBED(mpi), NULL_IF_EMPTY},
        {"compilers", "compilers", UNIT_LIST, "Those that the programs' files name",
         DESCRIBED(compilers), NULL_IF_EMPTY},
        {"meta", "labels", UNIT_LIST, "The run's labels", DESCRIBED(labels), PAIRS},
    };
    return COLUMNS(arena, all);
}

static const struct schema schema =
    TABLE("description", "description", "What was run, and where", columns, struct description,
          .single = true, .json_top = "description", .tab = "Summary");

static column_list label_columns(struct arena *arena) {
    struct column all[] = {
        {.merge = MERGE_MAX, .at = offsetof(struct labelled, precedence)},
        {.unit = UNIT_TEXT, .merge = MERGE_WITH_MAX, .at = offsetof(struct labelled, value)},
    };
    return COLUMNS(arena, all);
}

static column_list fact_columns(struct arena *arena) {
    struct column all[] = {{.unit = UNIT_ID, .merge = MERGE_KEY, .at = 0}};
    return COLUMNS(arena, all);
}

static const struct schema labels_schema =
    TABLE(NULL, "label", NULL, label_columns, struct labelled, .choice.by_name = true);
static const struct schema facts_schema =
    TABLE(NULL, "fact", NULL, fact_columns, int64_t, .choice.by_name = true);

static void plan(struct report *report, void *data) {
    *(struct state *)data =
        (struct state){report_add(report, &schema), report_add(report, &labels_schema),
                       report_add(report, &facts_schema)};
}

static uint32_t name_of(struct report *report, char *text, size_t size) {
    text[size - 1] = 0;
    return texts_add(report->arena, &report->profile->names, text);
}

static void add_record(struct report *report, struct state *state, struct description_record record,
                       int64_t position) {
    uint32_t value = name_of(report, record.label.value, sizeof record.label.value);
    if (record.kind == DESCRIBES_CPU || record.kind == DESCRIBES_COMPILER)
        table_add(state->facts, 0, value,
                  &(int64_t){record.kind == DESCRIBES_CPU ? FACT_CPU : FACT_COMPILER});
    if (record.kind != DESCRIBES_OPTION_LABEL && record.kind != DESCRIBES_PROGRAM_LABEL)
        return;
    uint32_t key = name_of(report, record.label.key, sizeof record.label.key);
    table_add(state->labels, 0, key,
              &(struct labelled){(int64_t)record.kind << 32 | position,
                                 report->profile->names.items[value]});
}

static void add_process(struct report *report, void *data, struct loaded *loaded) {
    struct state *state = data;
    struct image *image = loaded->image;
    int64_t options = 0; /* Of two with one key, the later counts. */
    table_add(state->facts, 0, name_of(report, image->header.host, sizeof image->header.host),
              &(int64_t){FACT_HOST});
    FOR_EACH (optional, image->optionals) {
        if (optional->type == RECORD_DESCRIPTION) {
            struct description_record record;
            optional_copy(image, optional, &record, sizeof record);
            add_record(report, state, record,
                       record.kind == DESCRIBES_OPTION_LABEL ? options++ : 0);
        } else if (optional->type == RECORD_MPI_RANK) {
            struct mpi_rank_record rank;
            optional_copy(image, optional, &rank, sizeof rank);
            if (*rank.library)
                table_add(state->facts, 0, name_of(report, rank.library, sizeof rank.library),
                          &(int64_t){FACT_MPI});
        }
    }
}

static const char *main_program(const struct report *report) {
    const struct table *processes =
        ((const struct account *)report_state(report, &account_topic))->processes;
    struct view view = view_of(processes, false);
    const char *name = view.lines.count ? table_label(processes, view.lines.items->row) : NULL;
    view_free(&view);
    return name;
}

static void finish(struct report *report, void *data) {
    struct state *state = data;
    struct arena *arena = report->arena;
    struct description *whole = table_record(state->whole, 0);
    *whole = (struct description){main_program(report), report->profile->ranks,
                                  .threads = count_threads(report)};
    text_list *lists[] = {
        [FACT_CPU] = &whole->cpus, [FACT_MPI] = &whole->mpi, [FACT_COMPILER] = &whole->compilers};
    struct view view = view_of(state->facts, false);
    FOR_EACH (line, view.lines) {
        uint64_t kind = *(const uint64_t *)table_record(state->facts, line->row);
        if (kind == FACT_HOST)
            whole->nodes++;
        else if (kind < COUNT_OF(lists))
            *ARRAY_PUSH(arena, *lists[kind]) = table_label(state->facts, line->row);
    }
    view_free(&view);
    view = view_of(state->labels, false);
    FOR_EACH (line, view.lines)
        *ARRAY_PUSH(arena, whole->labels) =
            arena_format(arena, "%s=%s", table_label(state->labels, line->row),
                         ((const struct labelled *)table_record(state->labels, line->row))->value);
    view_free(&view);
    state->whole->present = true;
    report->threads_per_rank = whole->threads;
}

const struct topic description_topic =
    TOPIC(sizeof(struct state), plan, add_process, .finish = finish, .knows_stretches = true);

const struct description *description_of(const struct report *report) {
    return table_record(((const struct state *)report_state(report, &description_topic))->whole, 0);
}

const char *label_value(text_list labels, const char *key) {
    size_t length = strlen(key);
    FOR_EACH (label, labels)
        if (strncmp(*label, key, length) == 0 && (*label)[length] == '=')
            return *label + length + 1;
    return NULL;
}

static double label_number(const char *value) {
    int64_t count;
    char *end;
    double number = strtod(value, &end);
    if (end > value && !*end)
        return number;
    return quantity_parse(value, QUANTITY_COUNT, &count) ? (double)count : NAN;
}

double description_size(const struct description *run, const char *by) {
    const char *value = label_value(run->labels, by);
    const int64_t counts[] = {run->ranks, run->threads, run->nodes, run->ranks * run->threads};
    int word = choice_parse(by, "ranks|threads|nodes|cores");
    return value ? label_number(value) : word < 0 ? NAN : (double)counts[word];
}
