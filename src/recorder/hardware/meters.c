#include "recorder/hardware/meters.h"

#include "base/compiler.h"
#include "base/system.h"

#include <pthread.h>

static THREAD_LOCAL struct meters *mine;
static pthread_key_t exit_key;
static bool has_exit_key;

static void close_all(void *unused) {
    (void)unused;
    struct meters *meters = mine;
    mine = NULL;
    SIGNAL_FENCE();
    for (size_t i = 0; i < COUNT_OF(meters->of_tasks); i++)
        event_close(&meters->of_tasks[i].event);
    for (size_t i = 0; i < COUNT_OF(meters->of_regions); i++)
        event_close(&meters->of_regions[i].event);
    pages_put(meters, sizeof *meters);
}

static void make_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, close_all) == 0;
}

struct meters *meters_of_thread(void) {
    if (mine)
        return mine;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct signal_guard guard;
    signal_guard_begin(&guard);
    pthread_once(&once, make_exit_key);
    if (!mine && has_exit_key && (mine = pages_get_unforked(sizeof *mine)))
        pthread_setspecific(exit_key, mine);
    signal_guard_end(&guard);
    return mine;
}

bool meter_read(struct meter *meter, const struct event_code *code, struct event_reading *reading) {
    if (event_read(&meter->event, reading))
        return true;
    if (!meter->problem)
        meter->problem = event_open(code, &meter->event);
    return event_read(&meter->event, reading);
}
