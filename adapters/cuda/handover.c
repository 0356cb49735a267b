#include "cuda/handover.h"

#include "base/elf/imports.h"
#include "cuda/callbacks.h"
#include "cuda/session.h"

#include <dlfcn.h>
#include <pthread.h>

typedef CUptiResult subscribe_v2_call(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *, void *);

static subscribe_v2_call *real_subscribe_v2;

static void step_aside(void) {
    if (!session_stop(true))
        return;
    callbacks_await_calls();
    own_begin();
    cupti.Unsubscribe(cupti.subscriber);
    own_end();
    takt_adapter_warn("GPU: the program's own profiler has taken over CUPTI, so later work is not "
                      "recorded; switch that profiler off to see it here");
}

static void make_room(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, step_aside);
}

static CUptiResult subscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                             void *data) {
    make_room();
    return cupti.Subscribe(handle, callback, data);
}

static CUptiResult subscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                                void *data, void *parameters) {
    make_room();
    return real_subscribe_v2(handle, callback, data, parameters);
}

static CUptiResult register_callbacks(CUpti_BuffersCallbackRequestFunc request,
                                      CUpti_BuffersCallbackCompleteFunc complete) {
    make_room();
    return cupti.ActivityRegisterCallbacks(request, complete);
}

static void divert(const char *name, void *to) {
    struct import *list = imports_find(&(struct import_query){.name = name});
    for (const struct import *import = list; import; import = import->next)
        import_set(import, to);
    imports_free(list);
    symbol_set((const void *)cupti.Subscribe, name, to);
}

void handover_prepare(void) {
    real_subscribe_v2 = (subscribe_v2_call *)dlsym(cupti.library, "cuptiSubscribe_v2");
    if (real_subscribe_v2)
        divert("cuptiSubscribe_v2", (void *)subscribe_v2);
    divert("cuptiSubscribe", (void *)subscribe);
    divert("cuptiActivityRegisterCallbacks", (void *)register_callbacks);
}
