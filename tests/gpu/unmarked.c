/* A CUDA program that knows nothing of takt. Like PyTorch, it is linked to CUPTI.
 *
 *     unmarked SCENARIO CUBIN
 */
#include "client.h"
#include "scenario.h"

#include <dlfcn.h>
#include <signal.h>
#include <unistd.h>

#define STEP __attribute__((noinline)) static void
#define STAY() __asm__ volatile("" : : : "memory") /* The call before it is no tail call. */

enum {
    MILLISECOND = 1000000
};

static struct kernel spin;

static void start(int64_t kernel_ns) {
    open_device(arguments[0]);
    spin = sized_kernel("spin", kernel_ns);
}

STEP predict(void) {
    for (int i = 0; i < 3; i++)
        launch(spin);
    STAY();
}

STEP correct(void) {
    for (int i = 0; i < 5; i++)
        launch(spin);
    STAY();
}

STEP gather(void) {
    finish();
    STAY();
}

STEP steps(void) {
    start(10 * MILLISECOND);
    for (int i = 0; i < 4; i++) {
        predict();
        correct();
        gather();
    }
}

STEP compute_for(int64_t ns) {
    for (int64_t end = now_ns() + ns; now_ns() < end;)
        for (volatile int turn = 0; turn < 20000; turn++)
            continue;
}

STEP read_input(void) {
    compute_for(500 * MILLISECOND);
    STAY();
}

STEP remesh(void) {
    compute_for(40 * MILLISECOND);
    STAY();
}

/* More time goes by before the GPU's first work than between its kernels. */
STEP starved(void) {
    read_input();
    start(MILLISECOND);
    for (int i = 0; i < 10; i++) {
        remesh();
        predict();
        gather();
    }
}

STEP tiny(void) {
    start(2000);
    for (int i = 0; i < 200; i++) {
        for (int j = 0; j < 20; j++)
            correct();
        gather();
    }
}

STEP pageable(void) {
    static char host[TABLE_WORDS];
    open_device(arguments[0]);
    for (int64_t end = now_ns() + 1000 * MILLISECOND; now_ns() < end;)
        CUDA(cuMemcpyHtoD(words, host, sizeof host));
}

/* Dies 600 ms after 50 kernels have finished, with far more queued behind them. */
STEP killed(void) {
    start(MILLISECOND);
    CUevent event;
    CUstream finished = stream;
    CUDA(cuEventCreate(&event, CU_EVENT_DEFAULT));
    for (int i = 0; i < 10; i++)
        correct();
    CUDA(cuEventRecord(event, finished));
    CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    spin.rounds *= 1000;
    for (int i = 0; i < 100; i++)
        predict();
    CUDA(cuEventSynchronize(event));
    usleep(600000);
    raise(SIGKILL);
}

/* Prints the least time that the host takes for a launch, in nanoseconds. */
STEP launch_cost(void) {
    start(1000);
    int64_t best = INT64_MAX;
    for (int round = 0; round < 40; round++) {
        int64_t began = now_ns();
        for (int i = 0; i < 200; i++)
            launch(spin);
        int64_t taken = (now_ns() - began) / 200;
        best = taken < best ? taken : best;
        finish();
    }
    printf("%lld\n", (long long)best);
}

static void on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                    const void *data) {
    (void)unused, (void)domain, (void)id, (void)data;
}

static void subscribe_and_trace(void) {
    CUpti_SubscriberHandle subscriber;
    CHECK(!watch_launches(on_call, &subscriber) && !trace_kernels());
}

static void look_up_and_trace(void) {
    CUpti_SubscriberHandle subscriber;
    __typeof__(cuptiSubscribe) *subscribe = dlsym(RTLD_DEFAULT, "cuptiSubscribe");
    CHECK(!subscribe(&subscriber, on_call, NULL) && !trace_kernels());
}

static void trace(void) {
    CHECK(!trace_kernels());
}

/* Prints how many of three kernels the program's own profiler has seen. */
static void profile(void (*first)(void), void (*later)(void)) {
    if (first)
        first();
    open_device(arguments[0]);
    spin = find_kernel("spin", 1000);
    if (later) {
        launch(spin);
        launch(spin);
        finish();
        later();
    }
    predict();
    finish();
    CHECK(!cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    printf("%d\n", kernel_records);
}

#define PROFILING(name, first, later)                                                              \
    static void name(void) {                                                                       \
        profile(first, later);                                                                     \
    }

PROFILING(profiles_first, subscribe_and_trace, NULL)
PROFILING(traces_first, trace, NULL)
PROFILING(profiles_later, NULL, subscribe_and_trace)
PROFILING(looks_up_later, NULL, look_up_and_trace)
PROFILING(traces_later, NULL, trace)

SCENARIOS(SCENARIO(steps), SCENARIO(starved), SCENARIO(tiny), SCENARIO(pageable), SCENARIO(killed),
          SCENARIO(launch_cost), SCENARIO(profiles_first), SCENARIO(traces_first),
          SCENARIO(profiles_later), SCENARIO(looks_up_later), SCENARIO(traces_later))
