#include "reader/timeline/instances.h"

#include "base/text.h"
#include "reader/topics/regions/regions.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* The rows are sorted and aligned in memory, at about 300 bytes each. */
enum {
    MOST_ROWS = 5000000,
    FEW_COUNTERS = 64
};

struct call {
    uint32_t name;
    uint32_t row; /* 0 until it, or a call inside it, proves to be wanted. */
    bool matches; /* It or a call around it passes the name filter. */
    int64_t begin_ns;
    int64_t children_ns;
    tally_list counters;
    size_t settled; /* How many of them are in order. */
    bool has_message;
    int64_t peer;
    int64_t tag;
    int64_t bytes;
};

typedef ARRAY(struct call) call_stack;

struct gathering {
    struct arena *arena;
    struct report *report;
    struct profile *profile;
    const struct selection *selection;
    struct table *table;
    struct call outside; /* Holds the counters of the whole run. */
    uint64_t too_deep;
};

static int by_key(const void *a, const void *b) {
    return COMPARE(((const struct tally_item *)a)->key, ((const struct tally_item *)b)->key);
}

static void settle_counters(struct call *call) {
    struct tally_item *items = call->counters.items;
    if (call->settled == call->counters.count)
        return;
    qsort(items, call->counters.count, sizeof *items, by_key);
    size_t last = 0;
    for (size_t i = 1; i < call->counters.count; i++) {
        if (items[i].key == items[last].key)
            items[last].value = capped_sum(items[last].value, items[i].value);
        else
            items[++last] = items[i];
    }
    call->settled = call->counters.count = last + 1;
}

/* Putting each of many counters in its place at once would take quadratic time. */
static void add_counter(struct arena *arena, struct call *call, struct tally_item item) {
    if (call->counters.count < FEW_COUNTERS) {
        tally_add(arena, &call->counters, item.key, item.value);
        call->settled = call->counters.count;
        return;
    }
    *ARRAY_PUSH(arena, call->counters) = item;
    if (call->counters.count > 2 * call->settled)
        settle_counters(call);
}

static void give_rows(struct gathering *gathering, call_stack *stack, size_t depth,
                      const struct track *track) {
    struct table *table = gathering->table;
    size_t first = depth;
    while (first && !stack->items[first - 1].row)
        first--;
    for (size_t i = first; i < depth; i++) {
        if (table->rows.count > MOST_ROWS)
            arena_fail(
                gathering->arena, E2BIG,
                "there are over 5 million calls to list: choose fewer with --filter, --depth, "
                "--min-duration, --from, --to or --thread");
        struct call *call = &stack->items[i];
        call->row = table_add(
            table, i ? call[-1].row : 0, call->name,
            &(struct instance){
                {.order = call->begin_ns, track->tid}, track->rank, ABSENT, ABSENT, ABSENT});
    }
}

static void end_call(struct gathering *gathering, call_stack *stack, const struct event *event) {
    struct arena *arena = gathering->arena;
    struct table *table = gathering->table;
    struct call *call = &stack->items[stack->count - 1];
    int64_t total_ns = event->time_ns - call->begin_ns;
    int64_t levels = gathering->report->query.depth ? gathering->report->query.depth : INT32_MAX;
    if (call->matches && total_ns >= gathering->selection->least_ns &&
        selection_has(gathering->selection, call->begin_ns, event->time_ns)) {
        give_rows(gathering, stack, MIN(stack->count, (size_t)MIN(levels, DEEPEST)), event->track);
        gathering->too_deep += stack->count > DEEPEST && stack->count <= (size_t)levels;
    }

    bool outermost = --stack->count == 0;
    int64_t *outer_ns = outermost ? &figures_at(table, 0)->total_ns : &call[-1].children_ns;
    *outer_ns = capped_sum(*outer_ns, total_ns);
    settle_counters(call);
    FOR_EACH (item, call->counters)
        add_counter(arena, outermost ? &gathering->outside : call - 1, *item);
    struct instance *instance = table_record(table, call->row);
    if (call->row && call->has_message)
        *instance =
            (struct instance){instance->timed, instance->rank, call->peer, call->tag, call->bytes};
    if (call->row)
        *figures_at(table, call->row) =
            (struct figures){!event->cut,
                             event->cut,
                             .threads = 1,
                             .ranks = 1,
                             .total_ns = total_ns,
                             .self_ns = total_ns - call->children_ns,
                             .lengths = {!event->cut, total_ns, .max_ns = total_ns},
                             .counters = call->counters};
    else
        arena_free(call->counters.items);
}

static void add_message(struct call *call, const struct event *event) {
    const struct message_event *message = event->message;
    int64_t peer = message->peer < 0 ? ABSENT : message->peer;
    int64_t tag = event->way == EXTENSION_COLLECTIVE ? ABSENT : message_tag(message);
    call->peer = !call->has_message || call->peer == peer ? peer : ABSENT;
    call->tag = !call->has_message || call->tag == tag ? tag : ABSENT;
    call->bytes = capped_sum(call->bytes, MAX(message->bytes, 0));
    call->has_message = true;
}

static void gather(void *data, const struct event *event) {
    struct gathering *gathering = data;
    struct arena *arena = gathering->arena;
    if (!event->track->tid) /* The phases have a list of their own. */
        return;
    if (!event->track->data)
        event->track->data = arena_alloc(arena, 1, sizeof(call_stack));
    call_stack *stack = event->track->data;
    struct call *top = stack->count ? &stack->items[stack->count - 1] : NULL;
    if (event->kind == EVENT_BEGIN) {
        const char *filter = gathering->report->query.filter;
        bool matches = !filter || (top && top->matches) ||
                       patterns_match(filter, gathering->profile->names.items[event->name]);
        *ARRAY_PUSH(arena, *stack) =
            (struct call){event->name, .matches = matches, .begin_ns = event->time_ns};
    } else if (event->kind == EVENT_END && top) {
        end_call(gathering, stack, event);
    } else if (event->kind == EVENT_COUNTER) {
        add_counter(arena, top ? top : &gathering->outside,
                    (struct tally_item){event->name, event->amount});
    } else if (event->kind == EVENT_MESSAGE && top) {
        add_message(top, event);
    } else if (event->kind == EVENT_TRACK_END) {
        arena_free(stack->items);
        arena_free(stack);
    }
}

void instances_fill(struct report *report, const struct selection *selection) {
    struct profile *profile = report->profile;
    struct arena *arena = report->arena;
    if (!profile->phases)
        timeline_require(profile);
    struct table *table = regions_of(report)->shown;
    struct gathering gathering = {arena, report, profile, selection, .table = table};
    /* The other filters are applied here, since self times need the calls that they leave out. */
    timeline_walk(profile, &(struct selection){.threads = selection->threads},
                  &(struct visitor){gather, .data = &gathering, .messages = true});
    settle_counters(&gathering.outside);
    figures_at(table, 0)->counters = gathering.outside.counters;
    if (gathering.too_deep)
        PROFILE_WARN(profile, "calls nested over %d deep are not listed (%" PRIu64 " of them)",
                     DEEPEST, gathering.too_deep);
    figures_reduce_alone(table);
    table->schema->choice.fold = MAX(table->schema->choice.fold, 0);
}
