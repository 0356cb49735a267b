#include "record/hardware_regions.h"

#include "base/text.h"
#include "record/counter.h"
#include "record/hardware_meters.h"
#include "record/names.h"
#include "record/process.h"
#include "record/tree.h"
#include "record/warn.h"

#include <takt/counter.h>

enum {
    LONGEST_NAME = 255
};

enum trouble {
    TROUBLE_UNAVAILABLE,
    TROUBLE_PARTIAL,
    TROUBLE_SCALED,
    TROUBLE_NO_TURN,
    TROUBLE_CLOSED,
    TROUBLE_FOLLOWED,
    TROUBLES
};

struct listed {
    char shown[SHOWN_SIZE];
    struct event_code code;
    const char *problem;
    const takt_counter *counter;
    bool is_followed;           /* By names that there is no room for. */
    bool opened;                /* By any thread. */
    uint64_t told_in[TROUBLES]; /* The process and the generation that have the warning. */
};

static struct listed listed[MOST_REGION_EVENTS];
static size_t listed_count;

static void tell(struct listed *event, enum trouble trouble, const char *detail) {
    static const char *const texts[TROUBLES] = {
        [TROUBLE_UNAVAILABLE] = "is unavailable: ",
        [TROUBLE_PARTIAL] = "is unavailable on some threads: ",
        [TROUBLE_SCALED] = "took turns with others on the hardware, so its counts are scaled",
        [TROUBLE_NO_TURN] = "had to wait for its first turn on the hardware, so counts are missing",
        [TROUBLE_CLOSED] = "lost some counts when the program closed its descriptor",
        [TROUBLE_FOLLOWED] = "is the 32nd of the list, and those after it are ignored",
    };
    const struct process_header *header = process_header();
    uint64_t now = (uint64_t)header->identity.pid << 32 | LOAD(header->generation);
    if (LOAD(event->told_in[trouble]) != now &&
        __atomic_exchange_n(&event->told_in[trouble], now, __ATOMIC_RELAXED) != now)
        warn(INCIDENT_ROOM, "the event '%s' %s%s", event->shown, texts[trouble], detail);
}

static struct cell *cell_of(struct thread *thread, struct node *node, const struct listed *event) {
    if (!node || node == thread->root)
        return NULL;
    struct cell *cell = tree_cell(thread, node, key_of_number(KEY_CELL, event->counter->index),
                                  event->counter->name);
    if (!cell)
        incident(INCIDENT_NO_SPACE);
    return cell;
}

/* Opens the event and makes the cells, so that neither is counted in the region that begins. */
static void prepare(struct thread *thread, struct listed *event, struct meter *meter,
                    struct node *next) {
    if (!event->problem && !meter->event.id && meter_read(meter, &event->code, &meter->last))
        STORE(event->opened, true);
    if (event->is_followed)
        tell(event, TROUBLE_FOLLOWED, "");
    const char *problem = event->problem ? event->problem : meter->problem;
    if (problem)
        tell(event, LOAD(event->opened) ? TROUBLE_PARTIAL : TROUBLE_UNAVAILABLE, problem);
    else if (meter->last.running_ns)
        cell_of(thread, next, event);
}

/* The time in which the event had no turn is filled in at the region's own rate. Until the region
 * has one, the thread's has to do. */
static void add(struct listed *event, struct cell *cell, const struct event_reading *last,
                const struct event_reading *now) {
    uint64_t count = now->count - last->count;
    uint64_t running_ns = now->running_ns - last->running_ns;
    uint64_t enabled_ns = now->enabled_ns - last->enabled_ns;
    cell->measured += count;
    cell->measured_ns += running_ns;
    if (enabled_ns > running_ns) {
        struct event_reading own = {.count = cell->measured, .running_ns = cell->measured_ns};
        count += event_estimate(own.running_ns ? &own : now, enabled_ns - running_ns);
        tell(event, TROUBLE_SCALED, "");
    }
    cell->value = (int64_t)((uint64_t)cell->value + count);
}

static void charge(struct thread *thread, struct listed *event, struct meter *meter) {
    struct event_reading last = meter->last;
    uint64_t id = meter->event.id;
    bool is_whole = meter_read(meter, &event->code, &meter->last) && meter->event.id == id;
    struct node *node = thread_node(thread);
    if (node == thread->root)
        return;
    if (!is_whole || !meter->last.running_ns) {
        tell(event, is_whole ? TROUBLE_NO_TURN : TROUBLE_CLOSED, "");
        return;
    }
    struct cell *cell = cell_of(thread, node, event);
    if (cell)
        add(event, cell, &last, &meter->last);
}

void hardware_charge(struct thread *thread, struct node *next) {
    size_t count = ACQUIRE(listed_count);
    struct meters *meters = count ? meters_of_thread() : NULL;
    for (size_t i = 0; meters && i < count; i++)
        prepare(thread, &listed[i], &meters->of_regions[i], next);
    for (size_t i = 0; meters && i < count; i++)
        if (meters->of_regions[i].event.id)
            charge(thread, &listed[i], &meters->of_regions[i]);
}

/* Returns false if the name adds nothing to the `count` before it. */
static bool describe(const char *text, size_t length, size_t count) {
    struct listed *event = &listed[count];
    char name[LONGEST_NAME + 1];
    text_copy(name, MIN(sizeof name, length + 1), text);
    text_escape(name, event->shown, sizeof event->shown);
    event->problem =
        length > LONGEST_NAME ? "its name is too long" : event_encode(name, &event->code);
    /* A metric can then use the counter without quotes. */
    for (char *c = name; *c; c++)
        if (!(*c >= '0' && *c <= '9') && !((*c | ' ') >= 'a' && (*c | ' ') <= 'z'))
            *c = '_';
    event->counter = event->problem ? NULL : takt_counter_get(name);
    for (size_t i = 0; event->counter && i < count; i++)
        if (listed[i].counter == event->counter)
            return false;
    return event->problem || event->counter;
}

/* libpfm4 allocates, so it cannot wait for the first region, which may be inside malloc. */
__attribute__((constructor)) static void read_list(void) {
    if (!recorder_start() || !recorder.settings.events)
        return;
    int saved_errno = errno;
    own_work_depth++;
    size_t count = 0;
    const char *rest = recorder.settings.events;
    while (*(rest += strspn(rest, ", ")) && count < MOST_REGION_EVENTS) {
        size_t length = strcspn(rest, ", ");
        count += describe(rest, length, count);
        rest += length;
    }
    if (*rest)
        listed[count - 1].is_followed = true;
    PUBLISH(listed_count, count);
    own_work_depth--;
    errno = saved_errno;
}

/* For a program that exits inside a region. */
__attribute__((destructor)) static void charge_the_rest(void) {
    struct thread *thread = LOAD(listed_count) && this_thread->record ? thread_enter(false) : NULL;
    if (!thread)
        return;
    hardware_charge(thread, NULL);
    thread_leave(thread);
}
