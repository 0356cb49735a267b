/* Reads TAKT_EVENTS at start-up, and charges the last counts at exit. */
#include "base/text.h"
#include "recorder/process/process.h"
#include "recorder/process/start_order.h"
#include "recorder/regions/counter.h"
#include "recorder/regions/enter.h"
#include "recorder/regions/events.h"

#include <errno.h>
#include <takt/counter.h>

enum {
    LONGEST_NAME = 255
};

/* Returns false if the name adds nothing to the `count` before it. */
static bool describe(const char *text, size_t length, size_t count) {
    struct listed_event *event = &listed_events[count];
    char name[LONGEST_NAME + 1];
    text_copy(name, MIN(sizeof name, length + 1), text);
    text_escape(name, event->shown, sizeof event->shown);
    event->problem =
        length > LONGEST_NAME ? "its name is too long" : event_encode(name, &event->code);
    /* A metric can then use the counter without quotes. */
    for (char *c = name; *c; c++)
        if (!(*c >= '0' && *c <= '9') && !((*c | ' ') >= 'a' && (*c | ' ') <= 'z'))
            *c = '_';
    const takt_counter *counter = event->problem ? NULL : takt_counter_get(name);
    event->counter_name = counter ? counter->name : NULL;
    event->counter_index = counter ? counter->index : 0;
    for (size_t i = 0; counter && i < count; i++)
        if (listed_events[i].counter_name == counter->name)
            return false;
    return event->problem || counter;
}

/* libpfm4 allocates, so it cannot wait for the first region, which may be inside malloc. */
__attribute__((constructor(START_EVENTS))) static void read_list(void) {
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
        listed_events[count - 1].is_followed = true;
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
