/* Declares the account's tables. */
#include "reader/table/names.h"
#include "reader/topics/account/account.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_MEMBERS = 1000, /* Unless their table is asked for. */
    WIDEST_FILE = 24,
    WIDEST_ON_FIRST_SCREEN = 48,
};

#define WHOLE(field) .at = offsetof(struct whole, field)
#define BRANCH(field) .at = offsetof(struct branch, field)
#define LIBRARY(field) .at = offsetof(struct library, field)
#define MEMBER(field) .at = offsetof(struct member, field)

/* Each of these records begins with its total. */
#define TOTAL(help) COLUMN("total_ns", "time", UNIT_TIME, help, MERGE_SUM, .at = 0, ADDS)
#define SHARE                                                                                      \
    COLUMN("share", "share", UNIT_PERCENT, "That, of the working threads' time", .at = 0, ADDS,    \
           .get = get_share)
#define MOSTLY(getter)                                                                             \
    COLUMN("mostly", "mostly", UNIT_TEXT, "The state that has most of it", .flags = ESCAPED,       \
           .get = (getter))

static GETTER(get_mostly) {
    return cell_text(states_mostly(at->table->schema->arena, at->record, NULL));
}

static column_list whole_columns(struct arena *arena) {
    struct column all[] = {
        {"thread_time_ns", NULL, UNIT_TIME, "The working threads' lives", WHOLE(states.total_ns)},
        {"working_threads", NULL, UNIT_COUNT, "How many they are", MERGE_SUM, WHOLE(threads)},
        {"idle_threads", NULL, UNIT_COUNT, "Those that are left out", MERGE_SUM,
         WHOLE(idle_threads)},
        {"not_seen_ns", NULL, UNIT_TIME, "Time whose stack is not known", MERGE_SUM,
         WHOLE(not_seen_ns)},
        {.merge = MERGE_SUM, WHOLE(short_processes)},
        {.merge = MERGE_MAX, WHOLE(refused_errno)},
    };
    return COLUMNS(arena, all);
}

static const struct schema whole_schema =
    TABLE("account", "account", "The working threads' time as a whole", whole_columns, struct whole,
          .total = "thread_time_ns", .single = true, .json_top = "account");

static column_list state_columns(struct arena *arena) {
    struct column all[] = {NAME_COLUMN("The state"), TOTAL("The time in it"), SHARE};
    return COLUMNS(arena, all);
}

static const struct schema states_schema =
    TABLE("states", "state", "The working threads' time in each state", state_columns, int64_t,
          .sort = "total_ns", .total = "total_ns", .compared = COMPARED_UNJUDGED, .leads = true);

static GETTER(get_kind) {
    static const char *const kinds[] = {"function", "python", "python", "region",
                                        "openmp",   "mpi",    "gpu"};
    uint64_t kind = (uint64_t)((const struct branch *)at->record)->kind;
    return cell_text(kinds[MIN(kind, BRANCH_GPU)]);
}

static GETTER(get_calls) {
    const struct branch *branch = at->record;
    return cell_whole(branch->is_timed && !branch->calls_unknown ? branch->calls : ABSENT);
}

static GETTER(get_branch_mostly) {
    const struct branch *branch = at->record;
    const struct main_wait *file = &branch->waits[MAIN_FILE];
    struct arena *arena = at->table->schema->arena;
    const char *details[THREAD_STATES] = {
        [IN_MPI] = branch->in_mpi, [IN_OTHER] = branch->waits[MAIN_OTHER].name};
    if (branch->waits[MAIN_LOCK].name)
        details[IN_LOCK] =
            arena_format(arena, "waiting for %s", lock_kind(arena, branch->waits[MAIN_LOCK].name));
    if (file->name)
        details[IN_IO] =
            arena_format(arena, "I/O: %s%s", name_shown(arena, basename(file->name), WIDEST_FILE),
                         file->has_others ? " etc." : "");
    return cell_text(states_mostly(arena, &branch->states, details));
}

static GETTER(get_line) {
    const struct branch *branch = at->record;
    return cell_whole(branch->source ? branch->line : ABSENT);
}

static GETTER(get_source) {
    const struct branch *branch = at->record;
    struct arena *arena = at->table->schema->arena;
    return cell_text(branch->kind != BRANCH_LINE && branch->source
                         ? arena_format(arena, "%s:%" PRId64,
                                        name_shown(arena, basename(branch->source), WIDEST_FILE),
                                        branch->line)
                         : NULL);
}

static GETTER(get_held) {
    const struct branch *top = at->top;
    return cell_whole(top->held.allocated_bytes
                          ? *(const int64_t *)((const char *)at->record + column->at)
                          : ABSENT);
}

static GETTER(get_gpu_time) {
    int64_t ns = ((const struct branch *)at->record)->launched.gpu_ns;
    return cell_whole(ns ? ns : ABSENT);
}

#define HELD(field, title, help, more)                                                             \
    COLUMN(#field, title, UNIT_BYTES, help, BRANCH(held.field), SPARSE | (more), "heap",           \
           .get = get_held),                                                                       \
        COLUMN(.merge = MERGE_SUM, BRANCH(held.field))
#define SOURCE                                                                                     \
    COLUMN(NULL, "source", UNIT_TEXT, .flags = ESCAPED | OPTIONAL | SPARSE, .get = get_source)
#define STAKE(which) COLUMN(.merge = MERGE_MAX, BRANCH(stakes_ns[which]))
#define WAIT(which)                                                                                \
    COLUMN(.merge = MERGE_MAX, BRANCH(waits[which].ns)),                                           \
        COLUMN(.unit = UNIT_TEXT, .merge = MERGE_WITH_MAX, BRANCH(waits[which].name)),             \
        COLUMN(.merge = MERGE_BITS, BRANCH(waits[which].has_others))

static column_list tree_columns(struct arena *arena) {
    struct column all[] = {
        PATH_COLUMN("The functions, regions and calls from the outermost down"),
        {"name", NULL, UNIT_TEXT, "The last of those", .flags = IDENTIFIES | NO_JSON,
         .get = get_name},
        {"kind", NULL, UNIT_TEXT, "What that is", .get = get_kind},
        TOTAL("Time here and below"),
        SHARE,
        {"self_ns", "self", UNIT_TIME, "Time here alone", BRANCH(self_ns), MINOR},
        {"calls", "calls", UNIT_COUNT, "Finished calls, if it is timed", .flags = SPARSE,
         .get = get_calls},
        {"gpu_ns", "GPU time", UNIT_TIME, "The GPU's time for work launched here and below",
         .flags = OPTIONAL | SPARSE | ADDS, .get = get_gpu_time},
        MOSTLY(get_branch_mostly),
        SOURCE,
        {"file", NULL, UNIT_TEXT, "The source file of a row of Python's", MERGE_FIRST,
         BRANCH(source), OPTIONAL},
        {"line", NULL, UNIT_ID, "Its line there", .flags = OPTIONAL, .get = get_line},
        {"io_file", NULL, UNIT_TEXT, "The file that it waited for longest",
         BRANCH(waits[MAIN_FILE].name), OPTIONAL},
        HELD(peak_bytes, "heap", "What it held at each process's peak", HEADS_GROUP),
        HELD(live_bytes, NULL, "What it had not freed at the end", 0),
        HELD(allocated_bytes, NULL, "All that it allocated", 0),
        {.merge = MERGE_SUM, BRANCH(held.blocks)},
        {.merge = MERGE_SUM, BRANCH(launched.gpu_ns)},
        {.merge = MERGE_SUM, BRANCH(launched.inferred_calls)},
        {.merge = MERGE_SUM, BRANCH(launched.tiny_calls)},
        {.merge = MERGE_SUM, BRANCH(launched.pageable_ns)},
        {.merge = MERGE_MAX, BRANCH(line)},
        {"self_samples", NULL, UNIT_COUNT, "CPU samples here alone", MERGE_SUM,
         BRANCH(self_samples), NO_JSON},
        {"self_cpu_ns", NULL, UNIT_TIME, "The CPU time that they stand for", MERGE_SUM,
         BRANCH(self_cpu_ns), NO_JSON},
        {.merge = MERGE_MAX, BRANCH(kind)},
        {.merge = MERGE_SUM, BRANCH(calls)},
        {.merge = MERGE_BITS, BRANCH(is_timed)},
        {.merge = MERGE_BITS, BRANCH(calls_unknown)},
        STAKE(STAKE_IO),
        STAKE(STAKE_LOCK),
        STAKE(STAKE_SLEEP),
        STAKE(STAKE_KERNEL),
        STAKE(STAKE_SERIAL),
        WAIT(MAIN_FILE),
        WAIT(MAIN_LOCK),
        WAIT(MAIN_OTHER),
    };
    return COLUMNS(arena, all);
}

static enum paint paint(const struct cursor *at) {
    int64_t self_ns = ((const struct branch *)at->record)->self_ns;
    return self_ns >= ((const struct states *)at->top)->total_ns / 5 ? PAINT_BOLD : PAINT_NONE;
}

static const struct schema tree_schema = TABLE(
    "tree", "path", "All of the working threads' time, by call path", tree_columns, struct branch,
    .sort = "total_ns", .total = "total_ns", .self = "self_ns", .cpu_samples = "self_samples",
    .cpu = "self_cpu_ns", .compared = COMPARED_UNJUDGED, .json = "tree", .paint = paint);

static GETTER(get_per_rank) {
    return cell_whole(((const struct states *)at->record)->total_ns / at->table->ranks);
}

static GETTER(get_skipped) {
    return cell_whole(((const struct branch *)at->record)->skipped);
}

static column_list overview_columns(struct arena *arena) {
    struct column all[] = {
        {"total_ns", .unit = UNIT_TIME},
        {"per_rank_ns", "per rank", UNIT_TIME, .get = get_per_rank},
        SHARE,
        {NULL, "calls", UNIT_COUNT, .flags = SPARSE, .get = get_calls},
        MOSTLY(get_branch_mostly),
        SOURCE,
        {"skipped", .get = get_skipped},
    };
    return COLUMNS(arena, all);
}

struct table *account_new_overview(struct report *report) {
    struct table *table = table_new(schema_open(
        &(struct schema)TABLE(NULL, "path", NULL, overview_columns, struct branch, .unique = true,
                              .shown = ALL_ROWS, .leads = true, .widest = WIDEST_ON_FIRST_SCREEN,
                              .elided = "skipped", .paint = paint),
        &report->metrics, &report->profile->names));
    table->ranks = report->profile->ranks;
    if (table->ranks == 1)
        schema_column(table->schema, "per_rank_ns")->title = "time";
    return table;
}

static column_list library_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("The program or library"),
        TOTAL("Time in its own code, and blocked in its calls of libc"),
        SHARE,
        {"unnamed_ns", "with no symbol", UNIT_TIME, "The part in functions that have no name",
         MERGE_SUM, LIBRARY(unnamed_ns), SPARSE | ADDS},
        MOSTLY(get_mostly),
        {"file", NULL, UNIT_TEXT, "Its file", MERGE_FIRST, LIBRARY(path)},
    };
    return COLUMNS(arena, all);
}

static const struct schema libraries_schema = TABLE(
    "libraries", "library", "The working threads' time by library", library_columns, struct library,
    .sort = "total_ns", .total = "total_ns", .json = "libraries", .tab = "Account");

#define RANK_AND_PID                                                                               \
    COLUMN("rank", "rank", UNIT_ID, "Its rank", MERGE_KEY, MEMBER(rank)),                          \
        COLUMN("pid", "pid", UNIT_ID, "Its process id", MERGE_KEY, MEMBER(pid))

static column_list process_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("The program"),
        RANK_AND_PID,
        {"working_threads", "working", UNIT_COUNT, "Its working threads", MERGE_SUM,
         MEMBER(threads)},
        {"idle_threads", "idle", UNIT_COUNT, "Its idle ones", MERGE_SUM, MEMBER(idle_threads),
         SPARSE},
        TOTAL("The working threads' time"),
        SHARE,
        MOSTLY(get_mostly),
    };
    return COLUMNS(arena, all);
}

static const struct schema processes_schema = TABLE(
    "processes", "process", "The working threads' time by process", process_columns, struct member,
    .sort = "total_ns", .total = "total_ns", .json = "by_process", .tab = "Account");

static column_list thread_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("The thread"),
        RANK_AND_PID,
        {"tid", "tid", UNIT_ID, "Its id", MERGE_KEY, MEMBER(tid)},
        {"count", NULL, UNIT_COUNT, "How many short threads the row sums", MERGE_SUM,
         MEMBER(threads)},
        {"idle", "idle", UNIT_FLAG, "Whether it is left out", MERGE_MAX, MEMBER(idle_threads),
         MARK},
        {"life_ns", "life", UNIT_TIME, "How long it lived", MERGE_SUM, MEMBER(life_ns), ADDS},
        {"total_ns", NULL, UNIT_TIME, "The same, or 0 if it is idle", MERGE_SUM, .at = 0},
        SHARE,
        MOSTLY(get_mostly),
    };
    return COLUMNS(arena, all);
}

static const struct schema threads_schema =
    TABLE("threads", "thread", "Each thread's time by state", thread_columns, struct member,
          .sort = "total_ns,life_ns", .total = "total_ns", .json = "by_thread", .tab = "Account");

static column_list wait_columns(struct arena *arena) {
    struct column all[] = {
        PATH_COLUMN("The file or the lock, and then a function that waited for it"),
        {"state", "state", UNIT_TEXT, "The state of those that waited", MERGE_FIRST,
         .at = offsetof(struct awaited, state)},
        TOTAL("How long they waited"),
        SHARE,
    };
    return COLUMNS(arena, all);
}

static const struct schema waits_schema =
    TABLE("waits", "wait", "The files and locks that threads waited for, with their callers",
          wait_columns, struct awaited, .sort = "total_ns", .total = "total_ns");

static struct table *add_with_states(struct report *report, const struct schema *schema) {
    struct table *table = report_add(report, schema);
    states_add_columns(table->schema);
    return table;
}

static struct table *add_members(struct report *report, const struct schema *schema) {
    struct table *table = add_with_states(report, schema);
    table->schema->most = report_chose(report, schema->name) ? 0 : MOST_MEMBERS;
    if (report->profile->ranks == 1)
        schema_column(table->schema, "rank")->title = NULL;
    return table;
}

void account_plan(struct report *report, void *state) {
    struct account *account = state;
    account->whole = add_with_states(report, &whole_schema);
    account->states = report_add(report, &states_schema);
    account->tree = add_with_states(report, &tree_schema);
    account->tree->schema->peak = schema_column(account->tree->schema, "gpu_ns");
    account->libraries = add_with_states(report, &libraries_schema);
    account->processes = add_members(report, &processes_schema);
    account->threads = add_members(report, &threads_schema);
    account->waits = report_add(report, &waits_schema);
    account->gpu_tree = report_add(report, &gpu_tree_schema);
    bins_plan(&account->bins, report->profile->has_history ? report->profile->wall_ns : 0);
}
