#include "recorder/regions/events.h"

#include "recorder/process/names.h"
#include "recorder/process/process.h"
#include "recorder/regions/tree.h"

struct listed_event listed_events[MOST_REGION_EVENTS];
size_t listed_count;

static void tell(struct listed_event *event, enum event_warning kind, const char *detail) {
    static const char *const texts[EVENT_WARNINGS] = {
        [EVENT_UNAVAILABLE] = "is unavailable: ",
        [EVENT_PARTIAL] = "is unavailable on some threads: ",
        [EVENT_SCALED] = "took turns with others on the hardware, so its counts are scaled",
        [EVENT_NO_TURN] = "had to wait for its first turn on the hardware, so counts are missing",
        [EVENT_CLOSED] = "lost some counts when the program closed its descriptor",
        [EVENT_FOLLOWED] = "is the 32nd of the list, and those after it are ignored",
    };
    const struct process_header *header = process_header();
    uint64_t now = (uint64_t)header->identity.pid << 32 | LOAD(header->generation);
    if (LOAD(event->told_in[kind]) != now &&
        __atomic_exchange_n(&event->told_in[kind], now, __ATOMIC_RELAXED) != now)
        warn(INCIDENT_ROOM, "the event '%s' %s%s", event->shown, texts[kind], detail);
}

static struct counter_cell *cell_of(struct thread *thread, struct node *node,
                                    const struct listed_event *event) {
    if (!node || node == thread->root)
        return NULL;
    struct counter_cell *cell =
        tree_cell(thread, node, key_of_number(KEY_CELL, event->counter_index), event->counter_name);
    if (!cell)
        incident(INCIDENT_NO_SPACE);
    return cell;
}

/* Opens the event and makes the cells, so that neither is counted in the region that begins. */
static void prepare(struct thread *thread, struct listed_event *event, struct meter *meter,
                    struct node *next) {
    if (!event->problem && !meter->event.id && meter_read(meter, &event->code, &meter->last))
        STORE(event->opened, true);
    if (event->is_followed)
        tell(event, EVENT_FOLLOWED, "");
    const char *problem = event->problem ? event->problem : meter->problem;
    if (problem)
        tell(event, LOAD(event->opened) ? EVENT_PARTIAL : EVENT_UNAVAILABLE, problem);
    else if (meter->last.running_ns)
        cell_of(thread, next, event);
}

/* The time in which the event had no turn is filled in at the region's own rate. Until the region
 * has one, the thread's has to do. */
static void add(struct listed_event *event, struct counter_cell *cell,
                const struct event_reading *last, const struct event_reading *now) {
    uint64_t count = now->count - last->count;
    uint64_t running_ns = now->running_ns - last->running_ns;
    uint64_t enabled_ns = now->enabled_ns - last->enabled_ns;
    cell->measured += count;
    cell->measured_ns += running_ns;
    if (enabled_ns > running_ns) {
        struct event_reading own = {.count = cell->measured, .running_ns = cell->measured_ns};
        count += event_estimate(own.running_ns ? &own : now, enabled_ns - running_ns);
        tell(event, EVENT_SCALED, "");
    }
    cell->value = (int64_t)((uint64_t)cell->value + count);
}

static void charge(struct thread *thread, struct listed_event *event, struct meter *meter) {
    struct event_reading last = meter->last;
    uint64_t id = meter->event.id;
    bool is_whole = meter_read(meter, &event->code, &meter->last) && meter->event.id == id;
    struct node *node = thread_node(thread);
    if (node == thread->root)
        return;
    if (!is_whole || !meter->last.running_ns) {
        tell(event, is_whole ? EVENT_NO_TURN : EVENT_CLOSED, "");
        return;
    }
    struct counter_cell *cell = cell_of(thread, node, event);
    if (cell)
        add(event, cell, &last, &meter->last);
}

void hardware_charge(struct thread *thread, struct node *next) {
    size_t count = ACQUIRE(listed_count);
    struct meters *meters = count ? meters_of_thread() : NULL;
    for (size_t i = 0; meters && i < count; i++)
        prepare(thread, &listed_events[i], &meters->of_regions[i], next);
    for (size_t i = 0; meters && i < count; i++)
        if (meters->of_regions[i].event.id)
            charge(thread, &listed_events[i], &meters->of_regions[i]);
}
