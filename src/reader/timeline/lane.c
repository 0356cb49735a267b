/* Whether a call is wanted may not be known until it ends. Its begin is then held back, and goes
 * out with those of the calls around it, which are longer still. */
#include "reader/timeline/lane.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>

#define FIELD(name) offsetof(struct selection, name)

const struct option_row selection_table[] = {
    {"from", OPTION_DURATION, FIELD(from_ns), "TIME",
     .help = "leave out what ends before this time of the run"},
    {"to", OPTION_DURATION, FIELD(to_ns), "TIME", "leave out what begins after this time",
     .least = 1},
    {"min-duration", OPTION_DURATION, FIELD(least_ns), "TIME", .help = "leave out shorter calls"},
    {"thread", OPTION_LIST, FIELD(threads), "PATTERNS",
     .help = "only the threads with these names or ids"},
    {"no-align", OPTION_SWITCH, FIELD(unaligned),
     .help = "do not correct the machines' clocks by the order of messages"},
    {0},
};

bool selection_check(struct arena *arena, const struct selection *selection) {
    if (selection->to_ns && selection->to_ns < selection->from_ns)
        arena_fail(arena, EINVAL, "--to is earlier than --from");
    return selection->from_ns || selection->to_ns || selection->least_ns || selection->threads;
}

bool selection_has(const struct selection *selection, int64_t begin_ns, int64_t end_ns) {
    return end_ns >= selection->from_ns && (!selection->to_ns || begin_ns <= selection->to_ns);
}

static void send(struct lane *lane, struct event *event) {
    const struct visitor *visitor = lane->visitor;
    event->track = &lane->track;
    if (!lane->announced)
        visitor->event(visitor->data,
                       &(struct event){EVENT_TRACK, &lane->track, .time_ns = event->time_ns});
    lane->announced = true;
    visitor->event(visitor->data, event);
}

void lane_name(struct lane *lane, const char *name, size_t size) {
    struct track *track = &lane->track;
    size_t length = strnlen(name, MIN(size, sizeof track->name - 1));
    bool changed = strncmp(track->name, name, length) != 0 || track->name[length];
    *(char *)mempcpy(track->name, name, length) = 0;
    char id[16];
    snprintf(id, sizeof id, "%d", track->tid);
    const char *patterns = lane->selection->threads;
    lane->selected |=
        !patterns || patterns_match(patterns, track->name) || patterns_match(patterns, id);
    if (changed && lane->announced)
        send(lane, &(struct event){EVENT_TRACK, .time_ns = lane->time_ns});
}

static int64_t shown_begin(const struct lane *lane, const struct open_call *call) {
    return MAX(call->begin_ns, lane->selection->from_ns);
}

static void show_begins(struct lane *lane) {
    for (; lane->shown < lane->calls.count; lane->shown++) {
        const struct open_call *call = &lane->calls.items[lane->shown];
        send(lane,
             &(struct event){EVENT_BEGIN, .time_ns = shown_begin(lane, call), .name = call->name});
    }
}

static bool wants_now(const struct lane *lane) {
    return lane->selected && selection_has(lane->selection, lane->time_ns, lane->time_ns);
}

void lane_begin(struct lane *lane, uint32_t node, uint32_t name, bool cut) {
    *ARRAY_PUSH(lane->arena, lane->calls) = (struct open_call){node, name, lane->time_ns, cut};
    if (!lane->selection->least_ns && wants_now(lane))
        show_begins(lane);
}

void lane_end(struct lane *lane, bool cut) {
    if (!lane->calls.count)
        return;
    const struct selection *selection = lane->selection;
    const struct open_call *call = &lane->calls.items[lane->calls.count - 1];
    if (lane->selected && lane->time_ns - call->begin_ns >= selection->least_ns &&
        selection_has(selection, call->begin_ns, lane->time_ns))
        show_begins(lane);
    if (lane->shown == lane->calls.count) {
        int64_t end_ns = selection->to_ns ? MIN(lane->time_ns, selection->to_ns) : lane->time_ns;
        int64_t begin_ns = shown_begin(lane, call);
        cut |= call->cut || end_ns != lane->time_ns || begin_ns != call->begin_ns;
        send(lane, &(struct event){EVENT_END, .time_ns = end_ns, .name = call->name,
                                   .begin_ns = begin_ns, .cut = cut});
        lane->shown--;
    }
    lane->calls.count--;
}

void lane_instant(struct lane *lane, struct event event) {
    if (!wants_now(lane))
        return;
    if (!lane->selection->least_ns)
        show_begins(lane);
    event.time_ns = lane->time_ns;
    send(lane, &event);
}

void lane_break(struct lane *lane) {
    while (lane->calls.count)
        lane_end(lane, true);
}

void lane_finish(struct lane *lane) {
    lane_break(lane);
    if (lane->announced)
        send(lane, &(struct event){EVENT_TRACK_END, .time_ns = lane->time_ns});
    lane->track = (struct track){0};
    lane->announced = lane->selected = false;
    lane->time_ns = 0;
}
