/* Start-up and injection, devices, and contexts. */
#include "driver.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* The lowest free slot is taken, so the address of a destroyed context comes back at once. */
static struct CUctx_st contexts[FAKE_CONTEXTS];
static CUcontext primary[FAKE_DEVICES];
static _Thread_local CUcontext stack[16];
static _Thread_local int top;
static atomic_bool started, down;

bool driver_is_down(void) {
    return down;
}

static void shut_down(void) {
    fake_settle();
    down = true;
}

CUresult cuInit(unsigned flags) {
    (void)flags;
    check_call("cuInit");
    if (fake_switch("cuInit"))
        return (CUresult)fake_number("cuInit", 0);
    if (atomic_exchange(&started, true))
        return CUDA_SUCCESS;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    void *library = path ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL;
    int (*inject)(void) = library ? (int (*)(void))dlsym(library, "InitializeInjection") : NULL;
    if (path && !inject)
        fake_breach("injection", "%s", dlerror());
    for (uint64_t i = 0; inject && i < fake_number("injections", 1); i++)
        if (inject() != 1)
            fake_breach("injection", "InitializeInjection did not return 1");
    if (fake_switch("early_shutdown"))
        atexit(shut_down);
    fake_count("started", 1);
    tell_resource(CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, (CUpti_ResourceData){0});
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
    check_call(__func__);
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
    *text = error == CUDA_ERROR_NO_DEVICE ? "no CUDA-capable device is detected" : "fake error";
    return CUDA_SUCCESS;
}

static CUresult check_device(const char *name, CUdevice device) {
    check_call(name);
    if (!started)
        return CUDA_ERROR_NOT_INITIALIZED;
    return device >= 0 && device < FAKE_DEVICES ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetCount(int *count) {
    *count = FAKE_DEVICES;
    return check_device(__func__, 0);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    *device = ordinal;
    return check_device(__func__, ordinal);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    snprintf(name, (size_t)size, "Fake GPU %d", device);
    return check_device(__func__, device);
}

/* CUDA numbers the visible devices from 0. */
CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    for (int i = 0; i < (int)sizeof uuid->bytes; i++)
        uuid->bytes[i] = (char)(0xa0 + device + (visible ? atoi(visible) : 0));
    return down ? CUDA_ERROR_DEINITIALIZED : check_device(__func__, device);
}

CUresult cuDeviceGetPCIBusId(char *id, int size, CUdevice device) {
    snprintf(id, (size_t)size, "0000:1%d:00.0", device);
    return check_device(__func__, device);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 9
             : attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT   ? 132
                                                                       : 0;
    return check_device(__func__, device);
}

CUcontext current_or_null(void) {
    return stack[top];
}

CUcontext current_context(const char *name) {
    fake_lock();
    if (!stack[top] || !stack[top]->live)
        fake_breach("context", "%s with no live context on the thread", name);
    fake_unlock();
    return stack[top];
}

static CUcontext create(CUdevice device) {
    static uint32_t ids;
    fake_lock();
    CUcontext context = contexts;
    while (context->live)
        if (++context == contexts + FAKE_CONTEXTS)
            abort();
    *context = (struct CUctx_st){.live = true, .id = ++ids, .device = device};
    fake_unlock();
    tell_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, (CUpti_ResourceData){.context = context});
    return context;
}

static void destroy(CUcontext context) {
    run_queued(context, EVERY_STREAM);
    tell_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                  (CUpti_ResourceData){.context = context});
    fake_lock();
    if (fake_tool)
        fake_tool->gone(context);
    context->live = false;
    fake_unlock();
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device) {
    ENTER(cuCtxCreate_v4, context, NULL, flags, device);
    *context = create(device);
    stack[++top] = *context;
    return fake_leave(&call, CUDA_SUCCESS);
}

CUresult cuCtxCreate_v4(CUcontext *context, CUctxCreateParams *more, unsigned flags,
                        CUdevice device) {
    (void)more;
    return cuCtxCreate_v2(context, flags, device);
}

CUresult cuCtxDestroy_v2(CUcontext context) {
    ENTER(cuCtxDestroy_v2, context);
    destroy(context);
    if (stack[top] == context)
        stack[top ? top-- : 0] = NULL;
    return fake_leave(&call, CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    ENTER(cuDevicePrimaryCtxRetain, context, device);
    if (!primary[device])
        primary[device] = create(device);
    *context = primary[device];
    return fake_leave(&call, CUDA_SUCCESS);
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
    ENTER(cuDevicePrimaryCtxRelease_v2, device);
    if (primary[device])
        destroy(primary[device]);
    primary[device] = NULL;
    return fake_leave(&call, CUDA_SUCCESS);
}

static CUresult make_current(const char *name, CUcontext context, int rise) {
    check_call(name);
    if (down)
        return CUDA_ERROR_DEINITIALIZED;
    stack[top += rise] = context;
    if (context)
        current_context(name);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    return make_current(__func__, context, 0);
}

CUresult cuCtxPushCurrent_v2(CUcontext context) {
    return make_current(__func__, context, 1);
}

CUresult cuCtxPopCurrent_v2(CUcontext *context) {
    check_call(__func__);
    if (down)
        return CUDA_ERROR_DEINITIALIZED;
    if (context)
        *context = stack[top];
    stack[top ? top-- : 0] = NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    check_call(__func__);
    *context = stack[top];
    return down ? CUDA_ERROR_DEINITIALIZED : CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    check_call(__func__);
    *device = current_context(__func__)->device;
    return CUDA_SUCCESS;
}

void fake_settle(void) {
    for (CUcontext context = contexts; context < contexts + FAKE_CONTEXTS; context++)
        run_queued(context, EVERY_STREAM);
}
