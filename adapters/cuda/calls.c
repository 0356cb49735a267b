#include "cuda/calls.h"

#include "base/text.h"

#include <stdio.h>
#include <string.h>

enum {
    MOST_IDS = 1500
};

/* The first row that matches holds. The runtime's calls lead to the driver's, and only those are
 * sure of their context, so the runtime's give no more than regions and origins. */
static const struct {
    const char *patterns;
    unsigned traits;
} rules[] = {
    {"*LaunchHostFunc", 0},
    {"cuLaunchKernel*,cuLaunchCooperativeKernel", CALL_SUBMITS | CALL_LAUNCHES | CALL_IS_KERNEL},
    {"cuLaunch*,cuGraphLaunch", CALL_SUBMITS | CALL_LAUNCHES},
    {"cudaLaunchKernel*,cudaLaunchCooperativeKernel", CALL_SUBMITS | CALL_IS_KERNEL},
    {"cudaLaunch*,cudaGraphLaunch,cuMemcpy*Async,cudaMemcpy*Async,cuMemset*,cudaMemset*",
     CALL_SUBMITS},
    {"cuMemcpy*,cudaMemcpy*", CALL_SUBMITS | CALL_BLOCKS},
    {"cuda*Synchronize", CALL_BLOCKS},
    {"cu*Synchronize", CALL_BLOCKS | CALL_SYNCHRONISES},
    {"*Async", 0},
    {"cuMemAlloc*,cuMemHostAlloc,cuMemFree*,cudaMalloc*,cudaHostAlloc,cudaFree*", CALL_BLOCKS},
    {"cuStreamBeginCapture*", CALL_BEGINS_CAPTURE},
    {"cuStreamEndCapture*", CALL_ENDS_CAPTURE},
    {"cuGraphInstantiateWithFlags", CALL_INSTANTIATES_BY_FLAGS},
    {"cuGraphInstantiateWithParams", CALL_INSTANTIATES_BY_PARAMETERS},
    {"cudaDeviceReset,cudaThreadExit,cuCtxDestroy,cuDevicePrimaryCtxReset", CALL_TEARS_DOWN},
    {"cuDevicePrimaryCtxRelease", CALL_TEARS_DOWN}, /* The last release resets it. */
};

static struct call calls[2][MOST_IDS]; /* The driver's, then the runtime's. */

static struct call classify(const char *name) {
    struct call call = {0};
    name += strspn(name, "_");
    snprintf(call.name, sizeof call.name, "%.*s", (int)strcspn(name, "_"), name);
    size_t row = 0;
    while (row < COUNT_OF(rules) && !patterns_match(rules[row].patterns, call.name))
        row++;
    call.traits = row < COUNT_OF(rules) ? rules[row].traits : 0;
    return call;
}

CUptiResult calls_enable(void) {
    CUptiResult result = CUPTI_ERROR_UNKNOWN;
    bool any = false;
    for (size_t side = 0; side < COUNT_OF(calls); side++) {
        CUpti_CallbackDomain domain =
            side ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API;
        for (uint32_t id = 1; id < MOST_IDS; id++) {
            const char *name = NULL;
            if (cupti.GetCallbackName(domain, id, &name) != CUPTI_SUCCESS || !name)
                continue;
            calls[side][id] = classify(name);
            if (!calls[side][id].traits)
                continue;
            result = cupti.EnableCallback(1, cupti.subscriber, domain, id);
            any |= result == CUPTI_SUCCESS; /* A retired call may keep its name. */
        }
    }
    return any ? CUPTI_SUCCESS : result;
}

const struct call *calls_find(CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    const struct call *call =
        id < MOST_IDS ? &calls[domain == CUPTI_CB_DOMAIN_RUNTIME_API][id] : NULL;
    return call && call->traits ? call : NULL;
}
