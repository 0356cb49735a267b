/* The subscriber, and the checks that every call shares. */
#include "library.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_IDS = 2048
};

static struct CUpti_Subscriber_st {
    CUpti_CallbackFunc callback;
    void *data;
    bool enabled[CUPTI_CB_DOMAIN_SIZE][MOST_IDS];
} subscriber;

static atomic_bool refused, dead;
static const char *_Atomic controlling;
static _Thread_local int control_depth;

/* The callbacks whose entry this thread was told of, so that it is told of their exits. */
static _Thread_local uint64_t entered;

bool finalised(void) {
    return dead;
}

CUptiResult begin_query(const char *call) {
    if (fake_forked())
        fake_breach("fork", "%s in a forked child", call);
    if (refused)
        fake_breach("subscriber", "%s, though another tool holds CUPTI", call);
    int error = fake_fault(call);
    if (!error)
        error = dead ? CUPTI_ERROR_NOT_INITIALIZED : (int)fake_number("everything", 0);
    Dl_info own;
    if (!error && fake_switch("driver_of_cuda_12") && dladdr((void *)begin_query, &own) &&
        strstr(own.dli_fname, ".so.13"))
        error = CUPTI_ERROR_NOT_INITIALIZED;
    return (CUptiResult)error;
}

CUptiResult begin_control(const char *call) {
    CUptiResult error = begin_query(call);
    const char *other = NULL;
    if (control_depth++ == 0 && !atomic_compare_exchange_strong(&controlling, &other, call))
        fake_breach("overlap", "%s while another thread is in %s", call, other);
    fake_sleep((int64_t)fake_number("linger", 0) * 1000);
    return error;
}

void end_control(const CUptiResult *fault) {
    (void)fault;
    if (--control_depth == 0)
        controlling = NULL;
}

void check_context(const char *call, CUcontext context) {
    if (!context || !context->live)
        fake_breach("context", "%s with %s context", call, context ? "a destroyed" : "no");
}

void *real_function(const char *name) {
    static void *_Atomic library;
    if (!library)
        library = dlopen(REAL_CUPTI, RTLD_NOW | RTLD_LOCAL);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        fake_breach("the test's own set-up", "%s", dlerror());
    return function;
}

CUptiResult cuptiGetVersion(uint32_t *version) {
    *version = (uint32_t)fake_number("version", CUPTI_API_VERSION);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **text) {
    return REAL(cuptiGetResultString)(result, text);
}

CUptiResult cuptiGetErrorMessage(CUptiResult result, const char **text) {
    return REAL(cuptiGetErrorMessage)(result, text);
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id == FAKE_END_CAPTURE_TO_CIG) {
        *name = "cuStreamEndCaptureToCig";
        return CUPTI_SUCCESS;
    }
    return REAL(cuptiGetCallbackName)(domain, id, name);
}

CUptiResult cuptiGetLastError(void) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void) {
    fake_breach("finalise", "cuptiFinalize, which crashes programs that use graphs");
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                           void *data) {
    CONTROL_CALL();
    LOCKED();
    if (subscriber.callback || fake_switch("taken")) {
        refused = !subscriber.callback;
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    }
    subscriber.callback = callback;
    subscriber.data = data;
    *handle = &subscriber;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe_v2(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                              void *data, CUpti_SubscriberParams *more) {
    if (more && more->structSize != CUpti_SubscriberParams_STRUCT_SIZE)
        fake_breach("size", "%s with a size of %zu", __func__, more->structSize);
    CUptiResult result = cuptiSubscribe(handle, callback, data);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED && more && more->oldSubscriberName)
        snprintf(more->oldSubscriberName, more->oldSubscriberSize, "Other Profiler");
    return result;
}

static void check_handle(const char *call, CUpti_SubscriberHandle handle) {
    if (handle != &subscriber || !subscriber.callback)
        fake_breach("subscriber", "%s with no subscription", call);
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    CONTROL_CALL();
    LOCKED();
    check_handle(__func__, handle);
    memset(&subscriber, 0, sizeof subscriber);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    static const uint32_t sizes[CUPTI_CB_DOMAIN_SIZE] = {
        [CUPTI_CB_DOMAIN_DRIVER_API] = FAKE_END_CAPTURE_TO_CIG + 1,
        [CUPTI_CB_DOMAIN_RUNTIME_API] = CUPTI_RUNTIME_TRACE_CBID_SIZE,
        [CUPTI_CB_DOMAIN_RESOURCE] = CUPTI_CBID_RESOURCE_SIZE,
        [CUPTI_CB_DOMAIN_SYNCHRONIZE] = CUPTI_CBID_SYNCHRONIZE_SIZE,
        [CUPTI_CB_DOMAIN_STATE] = CUPTI_CBID_STATE_SIZE,
    };
    CONTROL_CALL();
    LOCKED();
    check_handle(__func__, handle);
    if (domain >= CUPTI_CB_DOMAIN_SIZE || !id || id >= sizes[domain])
        return CUPTI_ERROR_INVALID_PARAMETER;
    subscriber.enabled[domain][id] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle handle,
                              CUpti_CallbackDomain domain) {
    CONTROL_CALL();
    LOCKED();
    check_handle(__func__, handle);
    if (!domain || domain >= CUPTI_CB_DOMAIN_SIZE)
        return CUPTI_ERROR_INVALID_PARAMETER;
    memset(subscriber.enabled[domain], enable != 0, MOST_IDS);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *id) {
    CUptiResult error = begin_query(__func__);
    LOCKED();
    check_context(__func__, context);
    *id = error ? UINT32_MAX : context->id;
    return error;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *id) {
    CUptiResult error = begin_query(__func__);
    LOCKED();
    check_context(__func__, context);
    *id = error ? UINT32_MAX : (uint32_t)context->device;
    return error;
}

static void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    bool api = domain == CUPTI_CB_DOMAIN_DRIVER_API || domain == CUPTI_CB_DOMAIN_RUNTIME_API;
    fake_lock();
    CUpti_CallbackFunc callback = subscriber.callback;
    void *context = subscriber.data;
    bool wanted = callback && subscriber.enabled[domain][id];
    fake_unlock();
    if (api && ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_ENTER) {
        entered = entered << 1 | wanted;
    } else if (api) {
        wanted = callback && entered & 1;
        entered >>= 1;
    }
    if (!wanted || (dead && domain != CUPTI_CB_DOMAIN_STATE))
        return;
    enum fake_inside before = fake_inside;
    fake_inside = api ? IN_API_CALLBACK : IN_OTHER_CALLBACK;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && id == CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING)
        fake_inside = IN_STREAM_DESTROY;
    fake_count("callbacks", 1);
    callback(context, domain, id, data);
    fake_inside = before;
}

static void fail_fatally(void) {
    CUpti_StateData data = {.notification = {CUPTI_ERROR_HARDWARE, "the fake gave up"}};
    dead = true;
    call_back(CUPTI_CB_DOMAIN_STATE, CUPTI_CBID_STATE_FATAL_ERROR, &data);
}

static void queued(struct fake_work *work) {
    if (dead)
        return;
    if (work->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        sampling_launching(work);
    activity_queued(work);
}

static void ran(const struct fake_work *work) {
    if (dead)
        return;
    activity_ran(work);
    sampling_ran(work);
}

static void exiting(void) {
    LOCKED();
    if (dead)
        return;
    sampling_exiting();
    activity_exiting();
}

__attribute__((constructor)) static void attach(void) {
    static const struct fake_tool tool = {
        .callback = call_back,
        .queued = queued,
        .ran = ran,
        .returning = activity_returning,
        .loading = sampling_loading,
        .hash = lines_hash,
        .gone = sampling_gone,
        .fatal = fail_fatally,
        .exiting = exiting,
    };
    fake_count("cupti_loaded", 1);
    fake_tool = &tool;
}
