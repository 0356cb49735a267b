/* The ways in which the adapter is started. */
#include "cuda/activity.h"
#include "cuda/callbacks.h"
#include "cuda/faults.h"
#include "cuda/handover.h"
#include "cuda/session.h"
#include "cuda/subscription.h"

#include <pthread.h>
#include <stdio.h>

/* The driver calls this as it starts, if CUDA_INJECTION64_PATH names the adapter. */
EXPORT int InitializeInjection(void);

EXPORT gpu_attach_call takt_cuda_attach;

static char problem[PROBLEM_SIZE];

static bool connect_to_cupti(void) {
    if (!subscription_take(callbacks_hear, problem))
        return false;
    CUptiResult result = activity_enable();
    if (result == CUPTI_SUCCESS && (result = callbacks_enable()) != CUPTI_SUCCESS)
        activity_disable();
    if (result != CUPTI_SUCCESS) {
        fault_describe(result, problem);
        cupti.Unsubscribe(cupti.subscriber);
    }
    return result == CUPTI_SUCCESS;
}

static void start(void) {
    if (!session_prepare()) {
        snprintf(problem, sizeof problem, "out of memory");
    } else if (connect_to_cupti()) {
        session_begin();
        handover_prepare();
        return;
    }
    takt_adapter_warn(NOT_RECORDED "%s", problem);
}

/* Subscribing can start the driver, which calls back in here on the same thread. */
const char *takt_cuda_attach(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const struct settings *settings = takt_adapter_settings();
    if (!settings || !settings->gpu || !own_begin())
        return NULL;
    pthread_once(&once, start);
    own_end();
    return *problem ? problem : NULL;
}

int InitializeInjection(void) {
    takt_cuda_attach();
    return 1;
}
