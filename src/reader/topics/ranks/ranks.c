#include "reader/topics/ranks/ranks.h"

#include "reader/table/units.h"
#include "reader/topics/samples/samples.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_PAIRS = 1 << 16,
    RANKS_SHOWN = 8,
};

#define RANK(field) MERGE_FIRST, .at = offsetof(struct rank, field)
#define OF_MPI .estimate_at = offsetof(struct rank, mpi_estimated)
#define PAIR(field) .at = offsetof(struct pair, field)
#define BALANCE(field) .at = offsetof(struct balance, field)
#define EXCESS(field) .at = offsetof(struct excess, field)

static const char *rank_label(const struct cursor *at) {
    return arena_format(at->table->schema->arena, "%" PRId64,
                        ((const struct rank *)at->record)->rank);
}

static GETTER(get_busy) {
    const struct rank *rank = at->record;
    bool timed = rank->useful_ns != ABSENT;
    return (struct cell){true, .estimated = timed ? rank->mpi_estimated : rank->region_estimated,
                         .whole = timed ? rank->useful_ns : rank->region_ns};
}

static column_list rank_columns(struct arena *arena) {
    struct column all[] = {
        {"rank", NULL, UNIT_ID, "The rank", RANK(rank), IDENTIFIES},
        {"busy_ns", "in regions", UNIT_TIME, "Its time outside MPI, or without MPI in regions",
         .flags = NO_JSON | BAR, .get = get_busy},
        {"time_in_regions_ns", NULL, UNIT_TIME, "Its time in regions", RANK(region_ns),
         .estimate_at = offsetof(struct rank, region_estimated)},
        {"time_in_regions_estimated", NULL, UNIT_FLAG, "Whether that is an estimate",
         RANK(region_estimated)},
        {"runtime_ns", NULL, UNIT_TIME, "From MPI_Init to MPI_Finalize", RANK(runtime_ns),
         OPTIONAL},
        {"mpi_ns", "in MPI", UNIT_TIME, "The part of that in MPI", RANK(mpi_ns), OPTIONAL, OF_MPI},
        {"useful_ns", NULL, UNIT_TIME, "The rest", RANK(useful_ns), OPTIONAL, OF_MPI},
        {"mpi_estimated", NULL, UNIT_FLAG, "Whether those are estimates", RANK(mpi_estimated),
         OPTIONAL},
        {"mpi_share", "share", UNIT_PERCENT, "Its time in MPI, of its runtime",
         .flags = NO_JSON | OPTIONAL, .formula = "100 * mpi / runtime"},
        {"send_count", NULL, UNIT_COUNT, "The messages that it sent", RANK(send_count), OPTIONAL},
        {"send_bytes", "sent", UNIT_BYTES, "Their size", RANK(send_bytes), OPTIONAL | MINOR},
        {"recv_count", NULL, UNIT_COUNT, "The messages that it received", RANK(recv_count),
         OPTIONAL},
        {"recv_bytes", NULL, UNIT_BYTES, "Their size", RANK(recv_bytes), OPTIONAL},
        {"peak_resident_bytes", "peak memory", UNIT_BYTES, "Of its largest process",
         RANK(peak_resident)},
        {"host", "host", UNIT_TEXT, "Where it ran", RANK(host), MINOR},
        {.unit = UNIT_ID, .merge = RANK(world_rank)},
        {.merge = RANK(team.threads)},
        {.merge = RANK(team.runtime_ns)},
        {.merge = RANK(team.parallel_ns)},
        {.merge = RANK(team.useful_ns)},
    };
    return COLUMNS(arena, all);
}

static const struct schema ranks_schema =
    TABLE("ranks", "rank", "Each rank's time, traffic and memory", rank_columns, struct rank,
          .total = "busy_ns", .unique = true, .json = "by_rank", .tab = "Ranks",
          .shown = RANKS_SHOWN, .shows_ends = true, .label = rank_label);

static const char *pair_label(const struct cursor *at) {
    const struct pair *pair = at->record;
    return arena_format(at->table->schema->arena, "%" PRId64 " -> %" PRId64, pair->from, pair->to);
}

static GETTER(get_left_out) {
    return cell_whole(((const struct pair *)at->top)->from - (int64_t)at->table->rows.count + 1);
}

static column_list pair_columns(struct arena *arena) {
    struct column all[] = {
        {"from", NULL, UNIT_ID, "The sender", MERGE_SUM, PAIR(from), IDENTIFIES},
        {"to", NULL, UNIT_ID, "The receiver", MERGE_SUM, PAIR(to), IDENTIFIES},
        {"count", "messages", UNIT_COUNT, "The messages", MERGE_SUM, PAIR(count), ALSO_TOP | ADDS},
        {"bytes", "bytes", UNIT_BYTES, "Their size", MERGE_SUM, PAIR(bytes), ALSO_TOP | ADDS},
        {"pairs_left_out", NULL, UNIT_COUNT, .flags = ONLY_TOP, .get = get_left_out},
    };
    return COLUMNS(arena, all);
}

static const struct schema traffic_schema = TABLE(
    "traffic", "pair", "The point-to-point messages between pairs of ranks", pair_columns,
    struct pair, .sort = "bytes,count,from,to", .total = "bytes", .count = "count",
    .compared = COMPARED_UNJUDGED, .unique = true, .most = MOST_PAIRS, .json = "traffic.pairs",
    .tab = "Ranks", .json_top = "traffic", .shown = 4, .label = pair_label);

static column_list balance_columns(struct arena *arena) {
    struct column all[] = {
        {"ranks", NULL, UNIT_COUNT, "The ranks that made MPI calls", BALANCE(ranks)},
        {"busiest_rank", NULL, UNIT_ID, "The one with the most time outside MPI", BALANCE(busiest)},
        {"nearly_as_busy", NULL, UNIT_COUNT, "How many more come close to it", BALANCE(rivals)},
        {"runtime_ns", NULL, UNIT_TIME, "The longest runtime", BALANCE(runtime_ns)},
        {"useful_max_ns", NULL, UNIT_TIME, "The most time outside MPI", BALANCE(useful_max_ns)},
        {"useful_avg_ns", NULL, UNIT_TIME, "The average of those", BALANCE(useful_avg_ns), REAL},
        {"load_balance", NULL, UNIT_PERCENT, "The average, of the most", BALANCE(load_balance),
         REAL},
        {"comm_efficiency", NULL, UNIT_PERCENT, "The most, of the runtime",
         BALANCE(comm_efficiency), REAL},
        {"parallel_efficiency", NULL, UNIT_PERCENT, "The part of all threads' time that was useful",
         BALANCE(parallel_efficiency), REAL},
        {"mpi_share", NULL, UNIT_PERCENT, "Time in MPI, of the runtimes", BALANCE(mpi_share), REAL},
        {"threads", NULL, UNIT_COUNT, "The ranks' OpenMP threads", BALANCE(threads), OPTIONAL},
        {"mpi_efficiency", NULL, UNIT_PERCENT, "Their time outside MPI, of the runtime",
         BALANCE(mpi_efficiency), REAL | OPTIONAL},
        {"openmp_efficiency", NULL, UNIT_PERCENT, "The useful part of that: the next two's product",
         BALANCE(openmp_efficiency), REAL | OPTIONAL},
        {"serial_efficiency", NULL, UNIT_PERCENT, "What is left after idling outside constructs",
         BALANCE(serial_efficiency), REAL | OPTIONAL},
        {"construct_efficiency", NULL, UNIT_PERCENT,
         "What is left of that after waiting inside them", BALANCE(construct_efficiency),
         REAL | OPTIONAL},
        {"estimated", NULL, UNIT_FLAG, "Whether these are estimates", BALANCE(estimated)},
    };
    return COLUMNS(arena, all);
}

static const struct schema balance_schema =
    TABLE("balance", "balance", "How well the ranks share the work", balance_columns,
          struct balance, .total = "runtime_ns", .single = true, .json_top = "balance");

static column_list excess_columns(struct arena *arena) {
    struct column all[] = {
        {"rank", NULL, UNIT_ID, "The rank that is slowest there", EXCESS(rank)},
        {"path", NULL, UNIT_PATH, "The row", EXCESS(path)},
        {"self_ns", NULL, UNIT_TIME, "That rank's self time", EXCESS(self_ns), REAL},
        {"self_avg_ns", NULL, UNIT_TIME, "The average rank's", EXCESS(self_avg_ns), REAL},
        {"estimated", NULL, UNIT_FLAG, "Whether those are estimates", EXCESS(estimated)},
    };
    return COLUMNS(arena, all);
}

static struct table *add_excess(struct report *report, const char *name, const char *help) {
    return report_add(report,
                      &(struct schema)TABLE(name, "excess", help, excess_columns, struct excess,
                                            .total = "self_ns", .single = true, .json_top = name));
}

static void plan(struct report *report, void *state) {
    struct ranks *ranks = state;
    ranks->list = report_add(report, &ranks_schema);
    if (report->query.format == FORMAT_HTML &&
        !report->query.table) { /* The page has no column that JSON lacks. */
        schema_column(ranks->list->schema, "time_in_regions_ns")->title = "in regions";
        schema_column(ranks->list->schema, "useful_ns")->title = "outside MPI";
    }
    ranks->balance = report_add(report, &balance_schema);
    ranks->excesses[0] =
        add_excess(report, "largest_excess", "The region in which a rank is furthest behind");
    ranks->excesses[1] = add_excess(report, "largest_sampled_excess",
                                    "The function in which a rank is furthest behind");
    ranks->traffic = report_add(report, &traffic_schema);
    ranks_begin(ranks);
}

static void describe_list(struct report *report, struct table *list) {
    const struct rank *first = table_record(list, 1);
    const struct rank *largest = first;
    const struct column *busy = schema_column(list->schema, "busy_ns");
    bool one_host = true;
    double busy_ns = 0;
    FOR_RECORDS (const struct rank, rank, list) {
        one_host &= strcmp(rank->host, first->host) == 0;
        largest = rank->peak_resident > largest->peak_resident ? rank : largest;
        busy_ns += cell_number(table_cell(list, table_row_of(list, rank), busy));
    }
    size_t count = list->rows.count - 1;
    if (report->query.table || report->query.format != FORMAT_TEXT)
        return;
    if (one_host)
        schema_column(list->schema, "host")->title = NULL;
    if (count <= RANKS_SHOWN)
        return;
    list->schema->sort = busy->name;
    list->schema->shown = RANKS_SHOWN / 2;
    NOTE(
        report->arena, list->notes, PAINT_DIM,
        "the busiest and the idlest of %s ranks, whose average is %s; --table ranks lists them all",
        COUNT(count), TIME(busy_ns / (double)count));
    if (largest->peak_resident != ABSENT)
        NOTE(report->arena, list->notes, PAINT_DIM, "rank %" PRId64 " has the most memory, %s",
             largest->rank, BYTES(largest->peak_resident));
}

static void describe_threads(struct report *report, const struct balance *balance,
                             note_list *notes) {
    NOTE(report->arena, *notes, PAINT_NONE,
         "parallel efficiency %.0f%%: %sOpenMP %.0f%% (serial code %.0f%% x constructs %.0f%%)",
         balance->parallel_efficiency,
         balance->ranks ? arena_format(report->arena, "MPI %.0f%% x ", balance->mpi_efficiency)
                        : "",
         balance->openmp_efficiency, balance->serial_efficiency, balance->construct_efficiency);
}

static void describe(struct report *report, void *state) {
    struct ranks *ranks = state;
    const struct balance *balance = table_record(ranks->balance, 0);
    const struct pair *all = table_record(ranks->traffic, 0);
    if (balance->threads != ABSENT)
        describe_threads(report, balance, &ranks->list->notes);
    if (!table_has_rows(ranks->list))
        return;
    if (report->is_overview)
        ranks->list->schema->shown = ranks->traffic->schema->shown = 0;
    else
        describe_list(report, ranks->list);
    if (balance->ranks > 1)
        NOTE(report->arena, ranks->list->notes, PAINT_NONE,
             "load balance %s, communication efficiency %s%s",
             ESTIMATE(balance->load_balance, UNIT_PERCENT, balance->estimated),
             ESTIMATE(balance->comm_efficiency, UNIT_PERCENT, balance->estimated),
             report->is_overview
                 ? ""
                 : arena_format(report->arena, "; %s of the time is in MPI",
                                ESTIMATE(balance->mpi_share, UNIT_PERCENT, balance->estimated)));
    if (all->from)
        NOTE(report->arena, *(report->is_overview ? &ranks->list->notes : &ranks->traffic->heading),
             report->is_overview ? PAINT_NONE : PAINT_BOLD,
             "point to point: %s in %s message%s, over %s pair%s of ranks", BYTES(all->bytes),
             COUNT(all->count), PLURAL(all->count), COUNT(all->from), PLURAL(all->from));
}

static void draw(struct report *report, void *state, struct json *json) {
    (void)state;
    const struct accumulator *regions = &regions_of(report)->timed;
    const struct samples *samples = report_state(report, &samples_topic);
    if (!regions->heat)
        return;
    json_open(json, "heat", '{');
    json_whole(json, "first_rank", regions->heat->first_rank);
    json_whole(json, "last_rank", regions->heat->last_rank);
    json_whole(json, "ranks_per_column", regions->heat->ranks_per_column);
    heat_draw(regions->heat, regions->table, true, "self", json);
    heat_draw(regions->heat, regions->table, false, "total", json);
    heat_draw(regions->heat, samples->functions.table, true, "functions", json);
    json_close(json, '}');
}

const struct topic ranks_topic =
    TOPIC(sizeof(struct ranks), plan, ranks_add_process, ranks_end_rank, ranks_finish, ranks_find,
          describe, .draw = draw);
