#include "recorder/task/state/slot.h"

#include "base/text.h"
#include "recorder/process/warn.h"
#include "recorder/task/state/kind.h"

enum {
    SERIAL_BLOCK = 256
};

#define ID_BLOCK ((uint64_t)SERIAL_BLOCK << SLOT_BITS)

/* A forked child goes on from here, so that no id of its parent's is also its own. */
static uint64_t next_serial = ID_BLOCK;

static struct spare *make_slots(size_t size) {
    uint32_t first = tasks->slot_count;
    if (first == 1 << SLOT_BITS)
        return NULL;
    struct task **chunk = &tasks->chunks[first >> CHUNK_BITS];
    if (!*chunk)
        PUBLISH(*chunk, pages_get_unforked(size << CHUNK_BITS));
    if (!*chunk)
        return NULL;
    tasks->slot_count += list_length(size);
    struct spare *list = NULL;
    for (uint64_t index = tasks->slot_count; index-- > first;) {
        struct spare *spare = (struct spare *)slot_of(index);
        STORE(spare->kept, ~index);
        spare->next = list;
        list = spare;
    }
    return list;
}

void slots_set_up(void) {
    tasks->first_id = LOAD(next_serial);
}

bool slots_refill(struct worker *worker) {
    if (worker->serial == worker->serial_limit ||
        (int64_t)(worker->serial - LOAD(tasks->oldest_serial)) < 0) {
        do
            worker->serial = FETCH_ADD(next_serial, ID_BLOCK);
        while (!worker->serial);
        worker->serial_limit = worker->serial + ID_BLOCK;
        uint64_t stride = (tasks->outcome_mask + 1) / 8 << SLOT_BITS;
        if (worker->serial % stride == 0)
            STORE(tasks->oldest_serial, worker->serial - stride);
    }
    if (worker->slots.head ||
        free_list_refill(&worker->slots, &tasks->spare_slots, sizeof(struct task), make_slots))
        return true;
    task_no_memory();
    return false;
}

bool task_inherited(uint64_t id) {
    return id >= ID_BLOCK && id < tasks->first_id;
}

int task_stale(uint64_t id, const char *call) {
    if (task_inherited(id))
        return 0;
    if (incident(INCIDENT_TASK_ORDER))
        warn(INCIDENT_TASK_ORDER, "%s was given a handle that has been released", call);
    return task_fail(ESTALE, "the handle has been released, or never was one");
}

int task_out_of_order(const struct task *task, const char *call) {
    static const char *const states[] = {
        [STEP_WAITING] = "was not ready",      [STEP_READY] = "was ready and had not started",
        [STEP_RUNNING] = "was running",        [STEP_BLOCKED] = "was waiting for an event",
        [STEP_SUSPENDED] = "was suspended",    [STEP_AWAITING] = "was not ready",
        [STEP_DEFERRED] = "was deferred",      [STEP_ENDED] = "had ended",
        [STEP_RELEASED] = "had been released", [STEP_ALLOCATED] = "was ready"};
    char shown[SHOWN_SIZE];
    if (incident(INCIDENT_TASK_ORDER))
        warn(INCIDENT_TASK_ORDER, "%s came when '%s' %s", call,
             text_escape(kinds[task->kind]->name, shown, sizeof shown), states[LOAD(task->step)]);
    return task_fail(EPROTO, "the step is out of order");
}

uint64_t takt_task_id(const takt_task *task) {
    return (uintptr_t)task;
}
