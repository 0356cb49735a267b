#include "reader/topics/history/history.h"

#include "reader/table/names.h"
#include "reader/table/units.h"

#include <string.h>

#define LEAST_GROWTH_SHARE 0.25 /* Of the last size. */
#define LEAST_STEP_SHARE 0.1    /* Of the growth, in each of the last three quarters. */

enum {
    LEAST_GROWTH = 32 << 20,
    FEWEST_BINS = 12,
    STRIP_WIDTH = 50,
    LONGEST_PATH = 2,
    WIDEST_NAME = 32,
};

struct bin {
    struct states states;
    int64_t start_ns; /* In the top row, the length of a bin. */
    int64_t gauges[GAUGES];
    text_list path;
};

#define BIN(field) .at = offsetof(struct bin, field)

static const char *label(const struct cursor *at) {
    return arena_format(at->table->schema->arena, "%s",
                        TIME(((const struct bin *)at->record)->start_ns));
}

static GETTER(get_mostly) {
    return cell_text(states_mostly(at->table->schema->arena, at->record, NULL));
}

static GETTER(get_main_path) {
    const struct bin *bin = at->record;
    return cell_text(path_joined(at->table->schema->arena, bin->path, LONGEST_PATH, WIDEST_NAME));
}

static column_list columns(struct arena *arena) {
    struct column all[] = {
        {"bin_ns", NULL, UNIT_TIME, "The length of each bin", BIN(start_ns), ONLY_TOP | NO_CSV},
        {"start_ns", NULL, UNIT_MOMENT, "When the bin begins", BIN(start_ns), IDENTIFIES},
        {"total_ns", NULL, UNIT_TIME, "The working threads' time in it", BIN(states.total_ns)},
        {"resident_bytes", "resident", UNIT_BYTES, "The sum of the processes' largest sizes",
         BIN(gauges[GAUGE_RESIDENT])},
        {"read_bytes", "read", UNIT_BYTES, "From files, pipes and terminals",
         BIN(gauges[GAUGE_READ]), SPARSE | MINOR},
        {"write_bytes", "written", UNIT_BYTES, "To those", BIN(gauges[GAUGE_WRITTEN]),
         SPARSE | MINOR},
        {"mpi_bytes", "MPI", UNIT_BYTES, "In MPI's calls", BIN(gauges[GAUGE_MPI]), SPARSE | MINOR},
        {"mostly", "mostly", UNIT_TEXT, "The state that has most of it", .flags = ESCAPED,
         .get = get_mostly},
        {"path", NULL, UNIT_PATH, "The path with the most time of its own", BIN(path),
         NULL_IF_EMPTY},
        {NULL, "in", UNIT_TEXT, .flags = ESCAPED, .get = get_main_path},
    };
    return COLUMNS(arena, all);
}

static const struct schema schema = TABLE(
    "history", "bin", "The run over time", columns, struct bin, .total = "total_ns", .unique = true,
    .json = "history.bins", .json_top = "history", .title = "from", .label = label);

static void plan(struct report *report, void *state) {
    struct history_state *history = state;
    history->table = report_add(report, &schema);
    states_add_columns(history->table->schema);
}

/* The first quarter is left out, since most programs grow as they start. */
static void note_growth(struct growth *most, const struct file_history *own,
                        const struct loaded *loaded) {
    size_t count = own->gauges.count;
    if (count < FEWEST_BINS)
        return;
    double sizes[4];
    for (size_t quarter = 0; quarter < 4; quarter++) {
        size_t end = (quarter + 1) * count / 4;
        sizes[quarter] = (double)MAX(own->gauges.items[end - 1].gauges[GAUGE_RESIDENT],
                                     own->gauges.items[end - 2].gauges[GAUGE_RESIDENT]);
    }
    double growth = sizes[3] - sizes[0];
    for (size_t quarter = 1; quarter < 4; quarter++)
        if (sizes[quarter] - sizes[quarter - 1] < LEAST_STEP_SHARE * growth)
            return;
    if (growth >= MAX(MAX(LEAST_GROWTH, LEAST_GROWTH_SHARE * sizes[3]),
                      (double)(most->to_bytes - most->from_bytes)))
        *most = (struct growth){whole_number(sizes[0]), whole_number(sizes[3]),
                                own->gauges.items[count - 1].stretch.to_ns -
                                    own->gauges.items[count / 4 - 1].stretch.to_ns,
                                loaded->image->header.identity.pid, loaded->source->rank};
}

/* A process counts in a bin for as much of it as it was there, so an exec does not count twice. */
static void add_process(struct report *report, void *state, struct loaded *loaded) {
    struct history_state *history = state;
    const struct bins *bins = &((const struct account *)report_state(report, &account_topic))->bins;
    if (!bins->count || !loaded->source->is_watchers)
        return;
    struct file_history own = history_read(report->profile, loaded);
    int64_t resident[HISTORY_BINS] = {0};
    FOR_EACH (timed, own.gauges) {
        FOR_BINS (bin, bins, timed->stretch) {
            double share = stretch_share(timed->stretch, bins_stretch(bins, bin));
            resident[bin] = MAX(resident[bin], (int64_t)timed->gauges[GAUGE_RESIDENT]);
            for (size_t i = GAUGE_READ; i < GAUGES; i++)
                history->gauges[bin][i] = capped_sum(
                    history->gauges[bin][i], whole_number(share * (double)timed->gauges[i]));
        }
    }
    for (size_t bin = 0; bin < bins->count; bin++)
        history->gauges[bin][GAUGE_RESIDENT] =
            capped_sum(history->gauges[bin][GAUGE_RESIDENT], resident[bin]);
    if (!report->query.is_stretch)
        note_growth(&history->growth, &own, loaded);
    history_free(&own);
}

static void finish(struct report *report, void *state) {
    struct history_state *history = state;
    const struct account *account = report_state(report, &account_topic);
    const struct bins *bins = &account->bins;
    struct row_in_bin most[HISTORY_BINS] = {{0}};
    FOR_EACH (cell, bins->rows)
        most[cell->bin] = cell->ns > most[cell->bin].ns ? *cell : most[cell->bin];
    for (size_t i = 0; report->profile->has_history && i < bins->count; i++) {
        if (stretch_share(bins_stretch(bins, i), report->query.stretch) == 0)
            continue;
        struct bin bin = {bins->states[i], bins_stretch(bins, i).from_ns,
                          .path = table_path(account->tree, most[i].row)};
        for (size_t gauge = 0; gauge < GAUGES; gauge++)
            bin.gauges[gauge] =
                history->gauges[i][GAUGE_RESIDENT] ? history->gauges[i][gauge] : ABSENT;
        table_add(history->table, 0, NONE, &bin);
        states_add(table_record(history->table, 0), &bin.states);
    }
    ((struct bin *)table_record(history->table, 0))->start_ns = bins->bin_ns;
}

static void find(struct report *report, void *state) {
    (void)state;
    if (report->profile->has_history && !report->query.is_stretch)
        history_find_slowdown(report, report_state(report, &account_topic));
}

static const char *strip_of(struct arena *arena, const struct table *table) {
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const plain[] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    size_t count = table->rows.count - 1;
    size_t width = MIN(count, STRIP_WIDTH);
    char *strip = arena_alloc(arena, width + 1, sizeof "█");
    for (size_t column = 0, used = 0; column < width; column++) {
        struct states sum = {0};
        for (size_t row = column * count / width; row < (column + 1) * count / width; row++)
            states_add(&sum, table_record(table, row + 1));
        size_t level = (size_t)(7.99 * (double)sum.ns[IN_USER] / (double)MAX(sum.total_ns, 1)) % 8;
        used = (size_t)(stpcpy(strip + used,
                               sum.total_ns ? unicode_or(blocks[level], plain[level]) : " ") -
                        strip);
    }
    return strip;
}

static void describe(struct report *report, void *state) {
    const struct table *table = ((struct history_state *)state)->table;
    const struct account *account = report_state(report, &account_topic);
    if (table->rows.count <= FEWEST_BINS || !report->thread_time_ns ||
        report->query.format != FORMAT_TEXT)
        return;
    int64_t resident = 0;
    FOR_RECORDS (const struct bin, bin, table)
        resident = MAX(resident, bin->gauges[GAUGE_RESIDENT]);
    NOTE(report->arena, account->states->heading, PAINT_NONE, "computing over time |%s|%s",
         strip_of(report->arena, table),
         resident ? arena_format(report->arena, "  up to %s resident", BYTES(resident)) : "");
}

const struct topic history_topic = TOPIC(sizeof(struct history_state), plan, add_process,
                                         .finish = finish, find, describe, .knows_stretches = true);
