#include "recorder/task/requests/extra.h"

#include "recorder/hardware/hardware.h"
#include "recorder/task/requests/measurement.h"
#include "recorder/task/state/ticks.h"

struct extra *extra_of(struct worker *worker, struct task *task) {
    struct extra *extra = task->extra ? NULL : block_get(worker, sizeof *extra);
    if (extra) {
        /* Field by field, because a compiler clears so many bytes with a slow instruction. */
        extra->collection = (takt_collection){.operation = task->id};
        extra->tally = NULL;
        extra->gpu = (takt_gpu_timeline_value){TAKT_TIME_UNSET, TAKT_TIME_UNSET};
        extra->is_copy = extra->has_placed = extra->counting = extra->has_lists = false;
        memset(extra->lists, 0, sizeof extra->lists);
        task->extra = extra;
    }
    return task->extra;
}

int extra_request(struct worker *worker, struct task *task, const takt_requests *set) {
    if (!set || !set->count)
        return 0;
    struct extra *extra = extra_of(worker, task);
    if (set->built_in & MEASURED_AROUND_BODY)
        task->fast_step = STEP_SLOW;
    return extra ? collection_import(worker, &extra->collection, set) : task_no_memory();
}

static int request(struct worker *worker, struct task *task, const takt_requests *set) {
    return task->step > STEP_READY ? task_out_of_order(task, "takt_task_request")
                                   : extra_request(worker, task, set);
}

int takt_task_request(takt_task *task, const takt_requests *set) {
    TASK_CALL(task, request, set);
}

static bool wants(const struct task *task, uint32_t id) {
    return task && task->extra && takt_collection_wants(&task->extra->collection, id);
}

bool takt_task_wants(const takt_task *task, uint32_t id) {
    return task && ACQUIRE(tasks) && wants(task_find((uintptr_t)task), id);
}

static int add_own(struct worker *worker, struct task *task, uint32_t id, const void *value,
                   size_t size, bool defer) {
    if (id < TAKT_MEASURE_FIRST_USER)
        return task_fail(ENOENT, "a program's own measurement ids begin at 10001");
    if (LOAD(task->step) == STEP_RELEASED)
        return task_out_of_order(task, "takt_task_measure");
    return task->extra ? collection_add(worker, &task->extra->collection, id, value, size, defer)
                       : 0;
}

int takt_task_measure(takt_task *task, uint32_t id, const void *value, size_t size, bool defer) {
    TASK_CALL(task, add_own, id, value, size, defer);
}

int extra_list(struct worker *worker, struct task *task, uint32_t id, enum list list,
               const void *item, size_t size) {
    if (!item)
        return task_fail(EINVAL, "an argument is NULL");
    if (!wants(task, id))
        return 0;
    struct buffer *buffer = &task->extra->lists[list];
    task->extra->has_lists = true;
    return buffer->used + size <= LONGEST_VALUE && buffer_append(worker, buffer, item, size)
               ? 0
               : task_no_memory();
}

int takt_task_inside(takt_task *task, uint64_t event) {
    TASK_CALL(task, extra_list, TAKT_MEASURE_SUBGRAPHS, LIST_SUBGRAPHS, &event, sizeof event);
}

bool extra_will_start(struct worker *worker, struct task *task) {
    struct extra *extra = task->extra;
    if (extra->has_placed)
        return false;
    extra->has_placed = true;
    uint32_t fields = measurement_fields(extra->collection.asked.built_in);
    if (fields && (extra->tally = block_get(worker, sizeof *extra->tally)))
        *extra->tally = (struct hardware_tally){.fields = fields};
    measure(worker, task, AT_START);
    return true;
}

void extra_resume(struct task *task) {
    if (task->extra->tally && !task->extra->counting) {
        task->extra->counting = true;
        hardware_resume(task->extra->tally);
    }
}

void extra_suspend(struct task *task) {
    if (task->extra->counting) {
        hardware_suspend(task->extra->tally);
        task->extra->counting = false;
    }
}

void extra_wait(struct worker *worker, struct task *task, uint64_t now, uint64_t event) {
    if (!wants(task, TAKT_MEASURE_WAITS))
        return;
    ticks_renew(worker, now);
    takt_wait_value wait = {ticks_moment_ns(worker, now), TAKT_TIME_UNSET, TAKT_TIME_UNSET, event};
    extra_list(worker, task, TAKT_MEASURE_WAITS, LIST_WAITS, &wait, sizeof wait);
}

void extra_waited(struct worker *worker, struct task *task, uint64_t now, bool resumes) {
    const struct buffer *waits = &task->extra->lists[LIST_WAITS];
    takt_wait_value *wait =
        waits->used ? (takt_wait_value *)(waits->bytes + waits->used) - 1 : NULL;
    if (!wait || wait->end_ns != TAKT_TIME_UNSET)
        return;
    ticks_renew(worker, now);
    /* The rate may have been renewed in between, which must not turn time back. */
    int64_t ns = MAX(ticks_moment_ns(worker, now), MAX(wait->begin_ns, wait->fired_ns));
    *(resumes ? &wait->end_ns : &wait->fired_ns) = ns;
}

void extra_ended(struct worker *worker, struct task *task) {
    if (task->extra->tally && LOAD(task->result) != TAKT_STATUS_TERMINATED_EARLY)
        measure(worker, task, AT_RETURN);
}

void extra_gpu_work(struct task *task, int64_t start_ns, int64_t end_ns) {
    takt_gpu_timeline_value *gpu = &task->extra->gpu;
    if (start_ns >= 0 && (gpu->start_ns == TAKT_TIME_UNSET || start_ns < gpu->start_ns))
        gpu->start_ns = start_ns;
    if (end_ns >= 0)
        gpu->end_ns = MAX(gpu->end_ns, end_ns);
}

void extra_completed(struct worker *worker, struct task *task) {
    task->extra->completed = recorder_ticks();
    ticks_renew(worker, task->extra->completed);
    measure(worker, task, AT_COMPLETION);
}

void extra_free(struct worker *worker, struct task *task) {
    struct extra *extra = task->extra;
    collection_free(worker, &extra->collection);
    for (size_t i = 0; extra->has_lists && i < LISTS; i++)
        block_put(worker, extra->lists[i].bytes);
    block_put(worker, extra->tally);
    block_put(worker, extra);
    task->extra = NULL;
}
