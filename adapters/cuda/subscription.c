#include "cuda/subscription.h"

#include "cuda/faults.h"

#include <dlfcn.h>

/* `holder` is as many bytes as `size`, and gets the name of a tool that was there first. */
static CUptiResult subscribe(CUpti_CallbackFunc callback, char *holder, size_t size) {
#ifdef CUpti_SubscriberParams_STRUCT_SIZE
    __typeof__(cuptiSubscribe_v2) *newer =
        (__typeof__(newer))dlsym(cupti.library, "cuptiSubscribe_v2");
    if (newer)
        return newer(
            &cupti.subscriber, callback, NULL,
            &(CUpti_SubscriberParams){CUpti_SubscriberParams_STRUCT_SIZE, "takt", holder, size});
#else
    (void)holder;
    (void)size;
#endif
    return cupti.Subscribe(&cupti.subscriber, callback, NULL);
}

bool subscription_take(CUpti_CallbackFunc callback, char problem[PROBLEM_SIZE]) {
    if (!library_load(problem))
        return false;
    char holder[128] = "";
    CUptiResult result = subscribe(callback, holder, sizeof holder - 1);
    if (result != CUPTI_SUCCESS)
        fault_describe_subscription(result, holder, problem);
    return result == CUPTI_SUCCESS;
}
