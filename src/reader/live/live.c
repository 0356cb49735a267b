#include "reader/live/live.h"

#include "base/hash.h"
#include "reader/live/threads.h"
#include "reader/render/render.h"
#include "reader/report/findings.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/table/weights.h"

#include <math.h>
#include <string.h>

enum {
    FIXED_LINES = 6, /* The heading, two titles and the blank lines. */
    FINDING_LINES = 5,
};

/* What a row has gained since the last look. */
struct recent {
    const struct table *tree;
    uint32_t row;
    double rate;
    double self_share;
    double share;
    double so_far;
    double self;
    double self_so_far;
    int64_t self_estimated;
    int64_t share_estimated;
    int64_t estimated;
};

#define RECENT(field) .at = offsetof(struct recent, field), REAL
#define GUESSED(field) .estimate_at = offsetof(struct recent, field)

static const char *label(const struct cursor *at) {
    const struct recent *recent = at->record;
    return path_joined(at->table->schema->arena, table_path(recent->tree, recent->row),
                       LONGEST_PATH, 0);
}

static enum paint paint(const struct cursor *at) {
    return ((const struct recent *)at->record)->share > 0 ? PAINT_NONE : PAINT_DIM;
}

static column_list columns(struct arena *arena) {
    struct column all[] = {
        {"rate", "calls/s", UNIT_COUNT, RECENT(rate) | OPTIONAL},
        {NULL, "self", UNIT_PERCENT, RECENT(self_share), GUESSED(self_estimated)},
        {NULL, "share", UNIT_PERCENT, RECENT(share), GUESSED(share_estimated)},
        {"so_far", "so far", UNIT_COUNT, RECENT(so_far), GUESSED(estimated)},
        {"self", RECENT(self)},
        {"self_so_far", RECENT(self_so_far)},
    };
    return COLUMNS(arena, all);
}

bool live_is_running(struct profile *profile) {
    FOR_EACH (source, profile->sources)
        if (source->state == PROCESS_RUNNING &&
            (source->identity.boot == identity_boot() ? identity_alive(&source->identity)
                                                      : !profile->run.ended.real_ns))
            return true;
    return profile->run.supervised && !profile->run.ended.real_ns &&
           identity_alive(&profile->run.owner);
}

void live_forget(struct live_memory *memory) {
    map_free(&memory->by_path);
    arena_free(memory->marks.items);
    *memory = (struct live_memory){.arena = memory->arena};
}

static struct live_mark gain_since(const struct live_memory *before, struct live_memory *after,
                                   uint64_t *key, struct live_mark now) {
    while (map_get(&after->by_path, *key) != NONE) /* Two rows can have one label. */
        ++*key;
    map_put(after->arena, &after->by_path, *key, (uint32_t)after->marks.count);
    *ARRAY_PUSH(after->arena, after->marks) = now;
    uint32_t known = map_get(&before->by_path, *key);
    struct live_mark then = {0};
    if (known < before->marks.count && !(before->marks.items[known].count > now.count))
        then = before->marks.items[known]; /* Else it is new, or was reset. */
    return (struct live_mark){now.count - then.count, MAX(now.total - then.total, 0),
                              MAX(now.self - then.self, 0)};
}

static void add_rows(struct table *recents, const struct table *tree,
                     const struct live_memory *before, struct live_memory *after) {
    uint64_t *keys = arena_alloc(tree->schema->arena, tree->rows.count, sizeof *keys);
    struct cell whole = ((const struct weighed *)tree->records)->total;
    after->whole = (double)whole.whole;
    for (uint32_t row = 1; row < tree->rows.count; row++) {
        const struct weighed *own = table_record(tree, row);
        const char *name = table_label(tree, row);
        keys[row] =
            hash_word(keys[tree->rows.items[row].parent] + 1) ^ hash_text(name, strlen(name));
        struct live_mark now = {cell_number(own->count), (double)own->total.whole,
                                (double)own->self.whole};
        struct live_mark gain = gain_since(before, after, &keys[row], now);
        if (own->table)
            table_add(recents, 0, NONE,
                      &(struct recent){tree, row, gain.count, gain.self, gain.total, now.total,
                                       gain.self, now.self, whole.estimated || own->self.estimated,
                                       whole.estimated || own->total.estimated,
                                       own->total.estimated});
    }
}

static struct table *recents_of(struct report *report, const struct live_memory *before,
                                struct live_memory *after) {
    struct table_set set = report_set(report, report->main);
    const struct schema *own = set_schema(set);
    struct schema schema =
        TABLE(NULL, own->noun, NULL, columns, struct recent, .sort = "self,self_so_far",
              .unique = true, .label = label, .paint = paint);
    struct table *recents = table_new(schema_open(&schema, &report->metrics, own->names));
    const struct column *total = schema_column(own, own->total);
    schema_column(recents->schema, "so_far")->unit = total ? total->unit : UNIT_COUNT;
    if (own->count)
        schema_column(recents->schema, "rate")->title = arena_format(
            report->arena, "%s/s", own->count + (strncmp(own->count, "self_", 5) ? 0 : 5));
    add_rows(recents, set_weigh(set), before, after);
    after->wall_ns = report->profile->wall_ns;
    double busy = 0;
    FOR_RECORDS (const struct recent, recent, recents)
        busy += recent->self;
    /* Estimated self times need not add up to the whole. */
    if (report->profile->budget.estimates && after->whole > before->whole)
        busy = after->whole - before->whole;
    double seconds = (double)(after->wall_ns - before->wall_ns) / 1e9;
    FOR_RECORDS (struct recent, recent, recents) {
        recent->rate = seconds > 0 ? recent->rate / seconds : NAN;
        recent->rate = recent->rate >= 100 ? (double)whole_number(recent->rate) : recent->rate;
        recent->self_share = percent_of(recent->self_share, busy);
        recent->share = percent_of(recent->share, busy);
    }
    return recents;
}

/* Each other table that is always compared gets the first line that the report has on it. */
static note_list heading_of(const struct report *report, const struct terminal *terminal,
                            bool running, int64_t interval_ns) {
    const struct profile *profile = report->profile;
    struct arena *arena = report->arena;
    int room = terminal->columns ? MAX(terminal->columns, 27) : 170;
    note_list notes = {0};
    const char *command = name_safe(arena, profile->command ? profile->command : "");
    NOTE(arena, notes, PAINT_BOLD, "takt top: %s", shown_within(arena, command, room - 11));
    NOTE(arena, notes, PAINT_NONE, "%s %s; rates and shares of the %s%s",
         running             ? "running for"
         : profile->complete ? "ended after"
                             : "killed after",
         TIME(profile->wall_ns),
         interval_ns == profile->wall_ns ? "whole run"
                                         : arena_format(arena, "last %s", TIME(interval_ns)),
         profile->budget.estimates ? "; " ESTIMATE_MARK " marks an estimate" : "");
    FOR_EACH (table, report->tables)
        if ((*table)->schema->compared == COMPARED_UNJUDGED && (*table)->heading.count)
            NOTE(arena, notes, PAINT_BOLD, "%s",
                 shown_within(arena, (*table)->heading.items->text, room));
    return notes;
}

/* A table that is cut short takes a line to say so. */
static void put_rows(struct table *table, size_t room, const struct terminal *terminal) {
    table->schema->shown = (uint32_t)(table->rows.count - 1 > room ? MAX(room, 2) - 1 : room);
    if (table_has_rows(table))
        render_grid(table, terminal);
    else
        fputs("Nothing has been recorded yet.\n", terminal->stream);
}

void live_write(struct report *report, const struct terminal *terminal, int lines,
                const struct live_memory *before, struct live_memory *after) {
    bool running = live_is_running(report->profile);
    static const struct live_memory start;
    before = running ? before : &start;
    struct table *recents = recents_of(report, before, after);
    struct table *threads = live_threads(report);
    findings_keep_urgent(report->findings);
    if (lines)
        lines = MAX(lines - FINDING_LINES * (int)(report->findings->rows.count - 1), 1);
    note_list heading = heading_of(report, terminal, running, after->wall_ns - before->wall_ns);
    size_t room = lines ? (size_t)MAX(lines - FIXED_LINES + 2 - (int)heading.count, 4) : ALL_ROWS;
    size_t for_threads =
        MIN(threads->rows.count - 1, MAX(room / 2, room - MIN(recents->rows.count - 1, room)));
    render_notes(heading, terminal);
    fputc('\n', terminal->stream);
    render_findings(report->findings, terminal);
    put_rows(recents, room - for_threads, terminal);
    if (for_threads) {
        fputc('\n', terminal->stream);
        put_rows(threads, for_threads, terminal);
    }
}
