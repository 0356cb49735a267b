#include "reader/topics/sites/sites.h"

#include "reader/table/names.h"

#include <inttypes.h>
#include <string.h>

enum {
    WIDEST_NAME = 40,
    SITES_SHOWN = 8,
};

#define SITE(field) .at = offsetof(struct call_site, field)
#define TIMED_PART .estimate_at = offsetof(struct call_site, estimated)
#define WAITING_PART .estimate_at = offsetof(struct call_site, wait_estimated)

static const char *place_of(const struct table *table, uint32_t row, int room) {
    struct arena *arena = table->schema->arena;
    const struct call_site *site = table_record(table, row);
    const char *call = table->schema->names->items[table->rows.items[row].name];
    const char *place = site->file ? basename(site->file) : site->function;
    if (!place)
        return room ? name_shown(arena, call, room) : call;
    return arena_format(arena, "%s %s %s%s", room ? name_shown(arena, call, room) : call,
                        site->file ? "at" : "in", room ? name_shown(arena, place, room) : place,
                        site->file ? arena_format(arena, ":%" PRId64, site->line) : "");
}

const char *site_shown(const struct table *table, uint32_t row) {
    return place_of(table, row, WIDEST_NAME);
}

static const char *label(const struct cursor *at) {
    return at->row ? place_of(at->table, at->row, 0) : "all";
}

static GETTER(get_transfer) {
    const struct call_site *site = at->record;
    struct cell cell =
        cell_whole(site->wait_ns == ABSENT ? ABSENT : site->total_ns - site->io_ns - site->wait_ns);
    cell.estimated = true;
    return cell;
}

static column_list columns(struct arena *arena) {
    struct column all[] = {
        {"call", NULL, UNIT_TEXT, "The MPI function", .flags = IDENTIFIES, .get = get_name},
        {"function", NULL, UNIT_TEXT, "The function that calls it", MERGE_KEY, SITE(function)},
        {"file", NULL, UNIT_TEXT, "The source file of the call", MERGE_KEY, SITE(file)},
        {"line", NULL, UNIT_ID, "Its line", MERGE_KEY, SITE(line)},
        {.merge = MERGE_KEY, SITE(address)},
        {"calls", "calls", UNIT_COUNT, "Finished calls", MERGE_SUM, SITE(calls), ADDS},
        {"bytes", "bytes", UNIT_BYTES, "What they counted", MERGE_SUM, SITE(bytes), ADDS | MINOR},
        {"total_ns", "time", UNIT_TIME, "Their time", MERGE_SUM, SITE(total_ns), ADDS, TIMED_PART},
        {"wait_ns", "waiting", UNIT_TIME, "The part spent waiting for other ranks", SITE(wait_ns),
         ADDS, WAITING_PART},
        {"late_sender_ns", NULL, UNIT_TIME, "Of that, for a message to be sent",
         SITE(waits_ns[AWAITS_SENDER]), WAITING_PART},
        {"late_receiver_ns", NULL, UNIT_TIME, "Of that, for a message to be received",
         SITE(waits_ns[AWAITS_RECEIVER]), WAITING_PART},
        {"collective_wait_ns", NULL, UNIT_TIME, "Of that, for the others to enter a collective",
         SITE(waits_ns[AWAITS_COLLECTIVE]), WAITING_PART},
        {"transfer_ns", "transfer", UNIT_TIME, "The part spent moving data, and on MPI's own work",
         .flags = ADDS, WAITING_PART, .get = get_transfer},
        {"io_ns", "I/O", UNIT_TIME, "The part spent on MPI-IO", MERGE_SUM, SITE(io_ns),
         ADDS | SPARSE, TIMED_PART},
        {"waits_for", "waits for", UNIT_TEXT, "The ranks that it mostly waits for", SITE(waits_for),
         RANGES | SPARSE},
        {"estimated", NULL, UNIT_FLAG, "Whether a budget left calls untimed", MERGE_BITS,
         SITE(estimated)},
        {"wait_estimated", NULL, UNIT_FLAG, "Whether the division is an estimate, as it always is",
         SITE(wait_estimated)},
    };
    return COLUMNS(arena, all);
}

static const struct schema schema =
    TABLE("mpi_sites", "site", "MPI's calls, by the place that makes them", columns,
          struct call_site, .sort = "total_ns", .total = "total_ns", .count = "calls",
          .json = "mpi_sites", .tab = "Ranks", .shown = SITES_SHOWN, .label = label);

static void plan(struct report *report, void *state) {
    struct sites *sites = state;
    sites->table = report_add(report, &schema);
}

static void add_process(struct report *report, void *state, struct loaded *loaded) {
    struct sites *sites = state;
    if (report->query.focus)
        return;
    site_calls_list list = sites_read(report, sites->table, loaded, true);
    if (list.count)
        transfers_add(report->arena, sites, loaded, list);
    arena_free(list.items);
}

static void finish(struct report *report, void *state) {
    struct sites *sites = state;
    const struct profile *profile = report->profile;
    struct call_site *all = table_record(sites->table, 0);
    all->wait_ns = ABSENT;
    sites->table->estimates = true;
    if (table_has_rows(sites->table) && profile->folder &&
        (profile->ranks > 1 || profile->job_ranks <= 1))
        transfers_find_waits(report, sites);
}

static void describe(struct report *report, void *state) {
    if (report->is_overview)
        ((struct sites *)state)->table->schema->shown = 0;
}

const struct topic sites_topic =
    TOPIC(sizeof(struct sites), plan, add_process, .finish = finish, .describe = describe);
