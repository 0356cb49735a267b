#include "timeline/instances.h"

#include "base/text.h"

#include <errno.h>

/* The rows are sorted and aligned in memory, at about 300 bytes each. */
enum {
    MOST_ROWS = 5000000
};

struct call {
    uint32_t name;
    uint32_t row; /* 0 until it, or a call inside it, proves to be wanted. */
    bool matches; /* It or a call around it passes the name filter. */
    int64_t begin_ns;
    int64_t children_ns;
    tally_list counters;
};

typedef ARRAY(struct call) call_stack;

struct gathering {
    struct job *job;
    struct report *report;
    struct profile *profile;
    const struct selection *selection;
    struct table *table;
};

static void give_rows(struct gathering *gathering, call_stack *stack, size_t depth,
                      const struct track *track) {
    struct table *table = gathering->table;
    size_t first = depth;
    while (first && !stack->items[first - 1].row)
        first--;
    for (size_t i = first; i < depth; i++) {
        if (table->rows.count > MOST_ROWS)
            job_fail(gathering->job, E2BIG,
                     "there are over 5 million calls to list: choose fewer with --filter, --depth, "
                     "--min-duration, --from, --to or --thread");
        struct call *call = &stack->items[i];
        call->row = (uint32_t)table->rows.count;
        *ARRAY_PUSH(gathering->job, table->rows) = (struct row){.parent = i ? call[-1].row : 0,
                                                                .name = call->name,
                                                                .depth = (uint32_t)i + 1,
                                                                .ranks = 1,
                                                                .order = (uint64_t)call->begin_ns,
                                                                .tid = track->tid};
    }
}

static void end_call(struct gathering *gathering, call_stack *stack, const struct event *event) {
    struct job *job = gathering->job;
    struct table *table = gathering->table;
    struct call *call = &stack->items[stack->count - 1];
    int64_t total_ns = event->time_ns - call->begin_ns;
    int64_t levels = gathering->report->query.depth ? gathering->report->query.depth : DEEPEST;
    if (call->matches && total_ns >= gathering->selection->least_ns &&
        selection_has(gathering->selection, call->begin_ns, event->time_ns))
        give_rows(gathering, stack, MIN(stack->count, (size_t)MIN(levels, DEEPEST)), event->track);

    bool outermost = --stack->count == 0;
    int64_t *outer_ns = outermost ? &table->region_time_ns : &call[-1].children_ns;
    *outer_ns = capped_sum(*outer_ns, total_ns);
    FOR_EACH (item, call->counters)
        tally_add(job, outermost ? &table->rows.items[0].figures.counters : &call[-1].counters,
                  item->key, item->value);
    if (call->row)
        table->rows.items[call->row].figures =
            (struct figures){.calls = !event->cut,
                             .open_calls = event->cut,
                             .threads = 1,
                             .total_ns = total_ns,
                             .self_ns = total_ns - call->children_ns,
                             .min_ns = total_ns,
                             .max_ns = total_ns,
                             .counters = call->counters};
    else
        job_free(call->counters.items);
}

static void gather(void *data, const struct event *event) {
    struct gathering *gathering = data;
    struct job *job = gathering->job;
    if (!event->track->tid) /* The phases have a list of their own. */
        return;
    if (!event->track->data)
        event->track->data = job_alloc(job, 1, sizeof(call_stack));
    call_stack *stack = event->track->data;
    struct call *top = stack->count ? &stack->items[stack->count - 1] : NULL;
    if (event->kind == EVENT_BEGIN) {
        const char *filter = gathering->report->query.filter;
        bool matches = !filter || (top && top->matches) ||
                       patterns_match(filter, gathering->profile->names.items[event->name]);
        *ARRAY_PUSH(job, *stack) =
            (struct call){event->name, .matches = matches, .begin_ns = event->time_ns};
    } else if (event->kind == EVENT_END && top) {
        end_call(gathering, stack, event);
    } else if (event->kind == EVENT_COUNTER) {
        tally_add(job, top ? &top->counters : &gathering->table->rows.items[0].figures.counters,
                  event->name, event->amount);
    } else if (event->kind == EVENT_TRACK_END) {
        job_free(stack->items);
        job_free(stack);
    }
}

void instances_fill(struct report *report, struct profile *profile,
                    const struct selection *selection) {
    struct job *job = profile->job;
    if (!profile->phases)
        timeline_require(profile);
    struct table *table = table_empty(job, profile->ranks);
    table->instances = true;
    struct gathering gathering = {job, report, profile, selection, table};
    /* The other filters are applied here, since self times need the calls that they leave out. */
    timeline_walk(profile, &(struct selection){.threads = selection->threads},
                  &(struct visitor){gather, .data = &gathering});
    table_reduce_alone(table, report->metrics);
    table_list tables = {0};
    *ARRAY_PUSH(job, tables) = table;
    if (!report->query.sort)
        report->sort = SORT_START;
    report->query.fold = MAX(report->query.fold, 0);
    report_adopt(report, profile, tables);
}
