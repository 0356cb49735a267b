/* The built-in measurements, with a scenario for each line of the requirements. */
#include "report_clock.h"
#include "task_checks.h"

#define UNSET TAKT_TIME_UNSET
#define STATUSES ASKING(TAKT_MEASURE_STATUS, TAKT_MEASURE_ABNORMAL_STATUS, TAKT_MEASURE_BACKTRACE)

static takt_response *response;

__attribute__((constructor)) static void open_inbox(void) {
    OK(takt_inbox_open(1, NULL, NULL));
}

static bool answered(void) {
    takt_response_destroy(response);
    response = takt_inbox_take(1);
    return response;
}

/* Whether a measurement of the latest response is just these words. */
#define HOLDS(id, ...)                                                                             \
    holds(TAKT_MEASURE_##id, (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}))
#define HAS(id) takt_response_has(response, TAKT_MEASURE_##id)

static bool holds(uint32_t id, const void *expected, size_t size) {
    size_t found;
    const void *value = takt_response_peek(response, id, &found);
    return value && found == size && memcmp(value, expected, size) == 0;
}

/* Eight bytes of details, as a word. */
static const int64_t details = 0x1122334455667788;

static void s5_12_status(void) {
    CHECK(TAKT_STATUS_COMPLETED == 0 && TAKT_STATUS_TERMINATED_EARLY == 4 &&
          TAKT_STATUS_CANCELLED == 7);
    takt_task *task = asked(ASKING(TAKT_MEASURE_STATUS));
    CHECK(takt_task_get_status(task) == TAKT_STATUS_WAITING);
    OK(takt_task_ready(task));
    CHECK(takt_task_get_status(task) == TAKT_STATUS_READY);
    OK(takt_task_start(task));
    CHECK(takt_task_get_status(task) == TAKT_STATUS_RUNNING && takt_task_current() == task);
    OK(takt_task_end(task));
    CHECK(!answered() && !takt_task_current());
    OK(takt_task_complete(task));
    CHECK(answered() && HOLDS(STATUS, TAKT_STATUS_COMPLETED, 0));
    CHECK(takt_response_operation(response) == takt_task_id(task) &&
          takt_task_get_status(task) == -ESTALE);
}

static void *fail_work(void *task) {
    OK(takt_task_work_end(task, 42));
    return NULL;
}

static void s5_13_asynchronous_work(void) {
    takt_task *task = started(asked(STATUSES));
    takt_task *before = takt_task_create("named before the end");
    takt_task *after = takt_task_create("named after it");
    OK(takt_task_after(before, takt_task_id(task)));
    OK(takt_task_work_begin(task));
    OK(takt_task_work_begin(task));
    finish(task);
    OK(takt_task_after(after, takt_task_id(task)));
    CHECK(!takt_task_poisoned(before) && !takt_task_poisoned(after));
    run_thread(fail_work, task);
    CHECK(!answered());
    OK(takt_task_work_end(task, 0));
    CHECK(answered() && HOLDS(STATUS, TAKT_STATUS_COMPLETED_WITH_ERRORS, 42));
    takt_task *last = takt_task_create("named after the completion");
    OK(takt_task_after(last, takt_task_id(task)));
    CHECK(takt_task_poisoned(before) == takt_task_id(task) && takt_task_poisoned(after) &&
          takt_task_poisoned(last));
}

static void s5_14_cancelling_before_the_start(void) {
    for (int ready = 0; ready < 2; ready++) {
        takt_task *tasks[] = {asked(STATUSES), asked(STATUSES), asked(STATUSES)};
        OK(takt_task_after(tasks[1], takt_task_id(tasks[0])));
        OK(takt_task_after(tasks[2], takt_task_id(tasks[1])));
        OK(ready ? takt_task_ready(tasks[0]) : 0);
        OK(takt_task_cancel(tasks[0], 5, &details, 8));
        CHECK(takt_task_start(tasks[0]) == -ECANCELED && !takt_task_current());
        OK(takt_task_complete(tasks[0]));
        CHECK(answered() && HOLDS(STATUS, TAKT_STATUS_CANCELLED, 5, details));
        for (int i = 1; i < 3; i++) {
            OK(takt_task_complete(tasks[i]));
            CHECK(answered() && HOLDS(STATUS, TAKT_STATUS_CANCELLED, ECANCELED,
                                      (int64_t)takt_task_id(tasks[i - 1])));
        }
    }
    takt_task *task = started(asked(STATUSES));
    OK(takt_task_end(task));
    CHECK(takt_task_cancel(task, 5, NULL, 0) == -EALREADY);
    OK(takt_task_complete(task));
    CHECK(answered() && HOLDS(STATUS, TAKT_STATUS_COMPLETED, 0) &&
          takt_task_cancel(task, 5, NULL, 0) == -EALREADY);
}

static void *interrupt(void *task) {
    OK(takt_task_cancel(task, 6, &details, 8));
    return NULL;
}

static void s5_15_interruptions_and_faults(void) {
    takt_task *task = started(asked(STATUSES));
    run_thread(interrupt, task);
    CHECK(takt_task_get_status(task) == TAKT_STATUS_INTERRUPT_REQUESTED);
    finish(task);
    CHECK(answered() && HOLDS(STATUS, TAKT_STATUS_TERMINATED_EARLY, 6, details));
    task = started(asked(STATUSES));
    OK(takt_task_work_begin(task));
    OK(takt_task_fail(task, 7, NULL, 0));
    OK(takt_task_complete(task));
    CHECK(takt_task_get_status(task) == TAKT_STATUS_TERMINATED_EARLY && !answered());
    OK(takt_task_work_end(task, 8));
    CHECK(answered() && HOLDS(STATUS, TAKT_STATUS_TERMINATED_EARLY, 7));
}

static __attribute__((noinline)) void fail_deep(takt_task *task, int depth) {
    if (depth)
        fail_deep(task, depth - 1);
    else
        OK(takt_task_fail(task, 9, &details, 8));
    __asm__ volatile("");
}

static void s5_16_abnormal_status_and_backtrace(void) {
    finish(started(asked(STATUSES)));
    CHECK(answered() && takt_response_count(response) == 1);
    takt_task *task = started(asked(STATUSES));
    fail_deep(task, 150);
    OK(takt_task_complete(task));
    CHECK(answered() && HOLDS(ABNORMAL_STATUS, TAKT_STATUS_TERMINATED_EARLY, 9, details));
    size_t size;
    const uint64_t *words = takt_response_peek(response, TAKT_MEASURE_BACKTRACE, &size);
    CHECK(words[0] == 100 && words[1] - (uintptr_t)fail_deep < 4096);
    const char *name = (const char *)(words + 101);
    for (int i = 0; i < 100; i++, name += strlen(name) + 1)
        CHECK(strncmp(name, "fail_deep", 9) == 0);
    CHECK(name == (const char *)words + size);
    static uint64_t bytes[1024];
    CHECK(takt_response_decode(bytes, takt_response_encode(response, bytes, sizeof bytes)));
}

static void s5_17_timeline(void) {
    pass(100);
    for (int ending = 0; ending < 3; ending++) {
        takt_task *task = asked(ASKING(TAKT_MEASURE_TIMELINE));
        int64_t t = takt_measurement_now();
        CHECK(t == 100 + 15 * ending);
        pass(1);
        OK(takt_task_ready(task));
        pass(2);
        OK(ending == 1 ? takt_task_cancel(task, 1, NULL, 0) : takt_task_start(task));
        pass(4);
        OK(ending == 0 ? takt_task_end(task) : ending == 2 ? takt_task_fail(task, 1, NULL, 0) : 0);
        pass(8);
        OK(takt_task_complete(task));
        CHECK(answered() && HOLDS(TIMELINE, t, t + 1, ending == 1 ? UNSET : t + 3,
                                  ending ? UNSET : t + 7, t + 15));
    }
}

static void s5_18_gpu_timeline(void) {
    int64_t origin = now;
    takt_task *task = started(takt_task_create("with no request"));
    CHECK(!takt_task_gpu_begin());
    finish(task);
    finish(started(asked(ASKING(TAKT_MEASURE_GPU_TIMELINE))));
    CHECK(answered() && HOLDS(GPU_TIMELINE, UNSET, UNSET));
    task = started(asked(ASKING(TAKT_MEASURE_GPU_TIMELINE, TAKT_MEASURE_TIMELINE)));
    for (int i = 0; i < 3; i++)
        CHECK(takt_task_gpu_begin() == task);
    finish(task);
    pass(90);
    OK(takt_task_gpu_end(task, origin + 30, origin + 80, 0));
    OK(takt_task_gpu_end(task, UNSET, UNSET, 0));
    OK(takt_task_gpu_end(task, origin + 10, origin + 20, 0));
    CHECK(answered() && HOLDS(GPU_TIMELINE, 10, 80) && HOLDS(TIMELINE, 0, 0, 0, 0, 90));
}

static void s5_19_waits_and_the_finish_event(void) {
    takt_requests *set = ASKING(TAKT_MEASURE_WAITS, TAKT_MEASURE_FINISH_EVENT);
    finish(started(asked(set)));
    CHECK(answered() && holds(TAKT_MEASURE_WAITS, "", 0));
    takt_task *task = started(asked(set));
    OK(takt_task_wait(task, 71));
    pass(1);
    OK(takt_task_wake(task));
    pass(2);
    OK(takt_task_resume(task));
    OK(takt_task_suspend(task, 72));
    pass(4);
    OK(takt_task_resume(task));
    OK(takt_task_end(task));
    CHECK(!answered());
    OK(takt_task_complete(task));
    CHECK(answered() && HOLDS(WAITS, 0, 1, 3, 71, 3, UNSET, 7, 72));
    CHECK(HOLDS(FINISH_EVENT, (int64_t)takt_task_id(task)));
}

static void before_the_body(const takt_response *given, void *where) {
    CHECK(!takt_task_current());
    CHECK(takt_response_get(given, TAKT_MEASURE_PROCESSOR, where, sizeof(takt_processor_value)));
}

static void s5_20_processor_and_memory_usage(void) {
    takt_processor_value where = {-1, -1};
    OK(takt_inbox_open(2, before_the_body, &where));
    OK(takt_worker_set(5, "five"));
    takt_request request = REQUEST(TAKT_MEASURE_PROCESSOR);
    request.inbox = 2;
    run_task("asked");
    takt_task *task = started(asked(set_with(request)));
    CHECK(where.worker == 5 && where.cpu >= 0);
    finish(task);
    takt_requests *set = ASKING(TAKT_MEASURE_COPY_MEMORY, TAKT_MEASURE_STATUS);
    finish(started(takt_copy_create(1, 2, 4096, set)));
    CHECK(answered() && HOLDS(COPY_MEMORY, 1, 2, 4096));
    finish(started(asked(set)));
    CHECK(answered() && !HAS(COPY_MEMORY));
}

static void s5_21_copy_info_and_subgraphs(void) {
    takt_task *copy = takt_copy_create(1, 2, 64, NULL);
    OK(takt_task_request(copy, ASKING(TAKT_MEASURE_COPY_INFO, TAKT_MEASURE_SUBGRAPHS)));
    OK(takt_task_inside(copy, 8));
    OK(takt_task_inside(copy, 9));
    OK(takt_copy_describe(copy, &(takt_copy_value){1, 2, 3, 4, 5, 6, 7, 8, TAKT_COPY_REDUCE, 2}));
    OK(takt_copy_describe(copy, &(takt_copy_value){.kind = TAKT_COPY_FILL, .hops = 1}));
    finish(started(copy));
    CHECK(answered() && HOLDS(SUBGRAPHS, 8, 9));
    CHECK(HOLDS(COPY_INFO, 1, 2, 3, 4, 5, 6, 7, 8, 1, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1));
}

#define ALLOCATION_IDS                                                                             \
    ASKING(TAKT_MEASURE_ALLOCATION_STATUS, TAKT_MEASURE_ALLOCATION_ABNORMAL,                       \
           TAKT_MEASURE_ALLOCATION_RESULT, TAKT_MEASURE_ALLOCATION_TIMELINE,                       \
           TAKT_MEASURE_ALLOCATION_MEMORY)

static void s5_24_allocation_status(void) {
    for (int status = -1; status <= 8; status++) {
        takt_allocation *allocation = takt_allocation_create(3, 100, ALLOCATION_IDS);
        OK(takt_allocation_ready(allocation));
        bool fails = status == 1 || status == 2 || (status >= 5 && status <= 7);
        CHECK(takt_allocation_fail(allocation, status, 4, &details, 8) == (fails ? 0 : -EINVAL));
        OK(fails ? 0 : takt_allocation_destroy(allocation));
        CHECK(answered());
        CHECK(fails ? HOLDS(ALLOCATION_STATUS, status, 4, details) &&
                          HOLDS(ALLOCATION_ABNORMAL, status, 4, details)
                    : HOLDS(ALLOCATION_STATUS, 4, 0) && !HAS(ALLOCATION_ABNORMAL));
    }
}

static void s5_25_forecast_and_memory_usage(void) {
    takt_requests *set = ASKING(TAKT_MEASURE_ALLOCATION_RESULT);
    takt_requests_add(set, &REQUEST(TAKT_MEASURE_ALLOCATION_MEMORY));
    takt_allocation *allocation = takt_allocation_create(3, 100, set);
    CHECK(!answered());
    OK(takt_allocation_defer(allocation));
    CHECK(answered() && HOLDS(ALLOCATION_RESULT, 1) && !answered());
    OK(takt_allocation_ready(allocation));
    CHECK(answered() && HOLDS(ALLOCATION_MEMORY, (int64_t)takt_allocation_id(allocation), 3, 100));
    OK(takt_allocation_destroy(allocation));
    CHECK(!answered());
}

static void s5_26_allocation_timeline(void) {
    takt_allocation *allocation = takt_allocation_create(3, 100, ALLOCATION_IDS);
    pass(1);
    OK(takt_allocation_ready(allocation));
    pass(2);
    CHECK(!answered());
    OK(takt_allocation_destroy(allocation));
    CHECK(answered() &&
          HOLDS(ALLOCATION_TIMELINE, (int64_t)takt_allocation_id(allocation), 0, 1, 3));
    CHECK(HOLDS(ALLOCATION_STATUS, TAKT_ALLOCATION_DESTROYED, 0) && HOLDS(ALLOCATION_RESULT, 1));
}

static void s5_27_failed_allocations(void) {
    for (int status = TAKT_ALLOCATION_FAILED; status <= TAKT_ALLOCATION_CANCELLED; status++) {
        takt_allocation *allocation = takt_allocation_create(3, 100, ALLOCATION_IDS);
        takt_task *user = takt_task_create("user");
        OK(takt_task_after(user, takt_allocation_id(allocation)));
        OK(takt_allocation_fail(allocation, status, 4, NULL, 0));
        CHECK(answered() && HOLDS(ALLOCATION_STATUS, status, 4) && HOLDS(ALLOCATION_RESULT, 0));
        CHECK(!HAS(ALLOCATION_TIMELINE) && !HAS(ALLOCATION_MEMORY));
        CHECK(takt_task_poisoned(user) == takt_allocation_id(allocation));
        OK(takt_task_complete(user));
    }
}

static void s5_29_nothing_aborts(void) {
    OK(takt_allocation_fail(takt_allocation_create(3, 100, NULL), TAKT_ALLOCATION_FAILED, 1, NULL,
                            0));
    takt_allocation *allocation = takt_allocation_create(3, 100, ALLOCATION_IDS);
    OK(takt_allocation_defer(allocation));
    OK(takt_allocation_fail(allocation, TAKT_ALLOCATION_FAILED, 1, NULL, 0));
    CHECK(answered() && HOLDS(ALLOCATION_STATUS, TAKT_ALLOCATION_FAILED, 1) &&
          HOLDS(ALLOCATION_RESULT, 1));
    takt_task *task = started(takt_task_create("unasked"));
    OK(takt_task_fail(task, 1, NULL, 0));
    OK(takt_task_complete(task));
    task = started(takt_task_create("unasked"));
    interrupt(task);
    finish(task);
}

SCENARIOS(SCENARIO(s5_12_status), SCENARIO(s5_13_asynchronous_work),
          SCENARIO(s5_14_cancelling_before_the_start), SCENARIO(s5_15_interruptions_and_faults),
          SCENARIO(s5_16_abnormal_status_and_backtrace), SCENARIO(s5_17_timeline),
          SCENARIO(s5_18_gpu_timeline), SCENARIO(s5_19_waits_and_the_finish_event),
          SCENARIO(s5_20_processor_and_memory_usage), SCENARIO(s5_21_copy_info_and_subgraphs),
          SCENARIO(s5_24_allocation_status), SCENARIO(s5_25_forecast_and_memory_usage),
          SCENARIO(s5_26_allocation_timeline), SCENARIO(s5_27_failed_allocations),
          SCENARIO(s5_29_nothing_aborts))
