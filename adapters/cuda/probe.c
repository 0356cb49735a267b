/* Tries the GPU for `takt doctor`, in a process that does nothing else with it. */
#include "cuda/activity.h"
#include "cuda/callbacks.h"
#include "cuda/faults.h"
#include "cuda/sampling/collector.h"
#include "cuda/subscription.h"

#include <stdio.h>

enum finding {
    ALL_WORKS,
    ONLY_TIMELINES,
    NOTHING_WORKS
};

/* `text` gets what was found, or the cause and the cure. */
EXPORT int takt_cuda_probe(char *text, size_t size);

static CUptiResult try_sampling(CUcontext context) {
    CUptiResult result = CUPTI_SUCCESS;
    struct collector *collector = collector_open(context, &result);
    if (!collector)
        return result;
    result = collector_begin(collector, 0, 0);
    collector_end(collector);
    result = result == CUPTI_SUCCESS ? collector_fault(collector) : result;
    collector_close(collector);
    return result;
}

static enum finding try_device(char *text, size_t size) {
    int count = 0;
    CUdevice device = 0;
    CUcontext context = NULL;
    char name[128] = "";
    if (!DRIVER_DOES(cuInit, 0) || !DRIVER_DOES(cuDeviceGetCount, &count) || !count ||
        !DRIVER_DOES(cuDeviceGet, &device, 0) ||
        !DRIVER_DOES(cuDeviceGetName, name, sizeof name - 1, device)) {
        snprintf(text, size, "the driver finds no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
        return NOTHING_WORKS;
    }
    if (!DRIVER_DOES(cuDevicePrimaryCtxRetain, &context, device) ||
        !DRIVER_DOES(cuCtxSetCurrent, context)) {
        snprintf(text, size, "%s cannot be used; see if another process has it to itself", name);
        return NOTHING_WORKS;
    }
    CUptiResult result = try_sampling(context);
    char problem[PROBLEM_SIZE];
    if (result == CUPTI_SUCCESS) {
        snprintf(text, size, "timelines and sampling work on %s, with CUPTI version %u", name,
                 cupti.version);
    } else {
        fault_describe(result, problem);
        snprintf(text, size, "timelines work on %s, but not sampling: %s", name, problem);
    }
    (void)DRIVER_DOES(cuDevicePrimaryCtxRelease, device);
    return result == CUPTI_SUCCESS ? ALL_WORKS : ONLY_TIMELINES;
}

static enum finding probe(char *text, size_t size) {
    char problem[PROBLEM_SIZE];
    if (!subscription_take(callbacks_hear, problem)) {
        snprintf(text, size, "%s", problem);
        return NOTHING_WORKS;
    }
    enum finding finding = NOTHING_WORKS;
    CUptiResult result = activity_enable();
    if (result == CUPTI_SUCCESS) {
        finding = try_device(text, size);
        cupti.ActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
        activity_disable();
    } else {
        fault_describe(result, problem);
        snprintf(text, size, "%s", problem);
    }
    cupti.Unsubscribe(cupti.subscriber);
    return finding;
}

int takt_cuda_probe(char *text, size_t size) {
    bool began = own_begin(); /* If the driver injects the adapter, that is then ignored. */
    enum finding finding = probe(text, size);
    if (began)
        own_end();
    return (int)finding;
}
