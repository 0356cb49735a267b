/* Asks CUPTI what its manual leaves open, with no takt in between.
 *
 *     questions QUESTION CUBIN
 *
 * Each question has a process of its own, since the answer may be a hang. */
#include "client.h"
#include "scenario.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <unistd.h>

#define CUPTI(call) cupti_check(call, #call)

enum {
    KERNEL_NS = 20000000
};

static struct kernel spin;
static CUpti_SubscriberHandle subscriber;
static atomic_bool stop_wanted, stopped;
static _Atomic CUptiResult stop_result;

static void cupti_check(CUptiResult result, const char *call) {
    const char *name = "unknown";
    if (result == CUPTI_SUCCESS)
        return;
    cuptiGetResultString(result, &name);
    printf("no answer: %s gave %d (%s)\n", call, result, name);
    _Exit(1);
}

/* What was found before a hang must not be lost. */
__attribute__((constructor)) static void print_at_once(void) {
    setlinebuf(stdout);
}

static const char *yes(bool truth) {
    return truth ? "yes" : "no";
}

static void on_launch(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                      const void *data) {
    (void)unused, (void)domain, (void)id;
    const CUpti_CallbackData *call = data;
    if (call->callbackSite == CUPTI_API_EXIT && atomic_exchange(&stop_wanted, false)) {
        finish();
        stop_result = SAMPLING(Stop);
    }
}

static void set_up(void) {
    open_device(arguments[0]);
    spin = sized_kernel("spin", KERNEL_NS);
}

static void enable(void) {
    CUPTI(SAMPLING(Enable));
    CUPTI(configure());
}

static void begin(void) {
    set_up();
    enable();
    CUPTI(SAMPLING(Start));
}

static struct drained end(void) {
    finish();
    CUPTI(SAMPLING(Stop));
    return drain();
}

static void permitted(void) {
    size_t before, after, total;
    set_up();
    CUDA(cuMemGetInfo(&before, &total));
    enable();
    CUpti_PCSamplingConfigurationInfo period = {.attributeType = ATTRIBUTE(SAMPLING_PERIOD)};
    CUPTI(CONFIGURATION(Get, &period));
    CUPTI(SAMPLING(Start));
    launch(spin);
    uint64_t samples = end().samples;
    CUDA(cuMemGetInfo(&after, &total));
    printf("Sampling is permitted: yes, with %" PRIu64 " samples in 20 ms\n", samples);
    printf("The default period: 2^%u cycles\n",
           period.attributeData.samplingPeriodData.samplingPeriod);
    printf("Device memory taken: %lld MiB\n", ((long long)before - (long long)after) >> 20);
}

static void report_stop(const char *where) {
    printf("Stop works %s: %s (result %d)\n", where, yes(!stop_result), stop_result);
    printf("  PCs after it: %" PRIu64 "\n", stop_result ? end().pcs : drain().pcs);
}

static void callback(void) {
    CUPTI(watch_launches(on_launch, &subscriber));
    begin();
    stop_wanted = true;
    launch(spin);
    report_stop("inside a launch callback");
}

static void *stop_soon(void *unused) {
    CUDA(cuCtxSetCurrent(context));
    usleep(KERNEL_NS / 1000);
    stop_result = SAMPLING(Stop);
    stopped = true;
    return unused;
}

static void thread(void) {
    begin();
    pthread_t timer = start_thread(stop_soon, NULL);
    struct kernel brief = {spin.function, spin.rounds / 200 + 1};
    while (!stopped)
        timed_launches(brief, 20);
    pthread_join(timer, NULL);
    report_stop("from another thread, amid launches");
}

/* A call has waited if it leaves the kernel less time to run than it took itself. */
static void waits(void) {
    set_up();
    enable();
    for (int stops = 0; stops < 2; stops++) {
        launch((struct kernel){spin.function, 5 * spin.rounds});
        int64_t began = now_ns();
        CUPTI(stops ? SAMPLING(Stop) : SAMPLING(Start));
        int64_t returned = now_ns();
        finish();
        printf("%s waits for a running kernel: %s (%" PRId64 " us of its 100 ms)\n",
               stops ? "Stop" : "Start", yes(now_ns() - returned < returned - began),
               (returned - began) / 1000);
    }
    drain();
}

static void started(void) {
    begin();
    timed_launches(spin, 1);
    uint64_t whole = end().samples;
    CUPTI(SAMPLING(Start));
    timed_launches(spin, 1);
    struct drained during = drain();
    uint64_t after = end().samples;
    printf("GetData is safe while started: %s (result %d; %" PRIu64 " + %" PRIu64
           " samples, against %" PRIu64 ")\n",
           yes(!during.result && during.samples + after > whole / 2), during.result, during.samples,
           after, whole);
}

static void late(void) {
    begin();
    launch(spin);
    struct drained first = end();
    usleep(300000);
    struct drained later = drain();
    CUPTI(SAMPLING(Disable));
    uint64_t last = configured.data.totalNumPcs;
    printf("One drain after Stop is complete: %s (%" PRIu64 " PCs, %" PRIu64
           " more 300 ms later, %" PRIu64 " at Disable)\n",
           yes(first.pcs && !later.pcs && !last), first.pcs, later.pcs, last);
}

/* The shortest period makes the hardware drop samples, and an empty range then has none. */
static void drops(void) {
    set_up();
    enable();
    CUPTI(SET(SAMPLING_PERIOD, samplingPeriodData, 5));
    CUPTI(SAMPLING(Start));
    launch((struct kernel){spin.function, spin.rounds / 10 + 1});
    struct drained busy = end();
    CUPTI(busy.result);
    CUPTI(SAMPLING(Start));
    struct drained idle = end();
    printf("The drop counters are: %s (%" PRIu64 ", then %" PRIu64 " for an empty range)\n",
           idle.unplaced   ? "cumulative"
           : busy.unplaced ? "per call"
                           : "unknown, with no drop",
           busy.unplaced, idle.unplaced);
}

static void tracing(void) {
    set_up();
    CUPTI(trace_kernels());
    enable();
    CUPTI(SAMPLING(Start));
    timed_launches(spin, 2);
    CUPTI(cuptiActivityFlushAll(0));
    int during = kernel_records;
    end();
    CUPTI(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    printf("Kernel records flush while sampling is started: %s (%d of 2, and %d after Stop)\n",
           yes(during == 2), during, kernel_records - during);
}

static void graphs(void) {
    begin();
    launch_as_graph(spin);
    printf("A graph's kernels are sampled: %s\n", yes(end().pcs));
}

static void own_hash(const void *cubin, size_t size, uint64_t *crc) {
    (void)cubin, (void)size;
    *crc = 0x123456789abcdef;
}

static void hash(void) {
    CUPTI(watch_launches(on_launch, &subscriber));
    CUPTI(cuptiRegisterComputeCrcCallback(own_hash));
    begin();
    launch(spin);
    uint64_t found = end().crc, given;
    own_hash(NULL, 0, &given);
    printf("The CRC callback's value reaches the records: %s (%#" PRIx64 ")\n", yes(found == given),
           found);
}

SCENARIOS(SCENARIO(permitted), SCENARIO(callback), SCENARIO(thread), SCENARIO(waits),
          SCENARIO(started), SCENARIO(late), SCENARIO(drops), SCENARIO(tracing), SCENARIO(graphs),
          SCENARIO(hash))
