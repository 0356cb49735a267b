/* CUPTI and the driver, loaded on demand, and the lock over CUPTI's control calls. */
#pragma once

#include "recorder/adapter_api/gpu.h"

#include <cupti.h>
#include <cupti_pcsampling.h>

/* clang-format off */
#define TRACING_CALLS(X) \
    X(GetVersion) X(GetResultString) X(GetTimestamp) X(GetDeviceId) X(GetCallbackName) \
    X(Subscribe) X(Unsubscribe) X(EnableCallback) X(EnableDomain) X(ActivityRegisterCallbacks) \
    X(ActivityEnable) X(ActivityDisable) X(ActivityFlushAll) X(ActivityGetNextRecord) \
    X(ActivityGetNumDroppedRecords)

#define OPTIONAL_CALLS(X) X(ActivityEnableDeviceGraph) X(ActivityConfigureUnifiedMemoryCounter)

#define SAMPLING_CALLS(X) \
    X(PCSamplingEnable) X(PCSamplingDisable) X(PCSamplingStart) X(PCSamplingStop) \
    X(PCSamplingGetData) X(PCSamplingGetNumStallReasons) X(PCSamplingGetStallReasons) \
    X(PCSamplingSetConfigurationAttribute) X(PCSamplingGetConfigurationAttribute) \
    X(RegisterComputeCrcCallback) X(GetCubinCrc) X(GetSassToSourceCorrelation)
/* clang-format on */

#define DECLARE_CALL(name) __typeof__(cupti##name) *(name);

extern struct cupti {
    TRACING_CALLS(DECLARE_CALL)
    SAMPLING_CALLS(DECLARE_CALL)
    OPTIONAL_CALLS(DECLARE_CALL)
    void *library;
    uint32_t version;
    bool can_sample;
    CUpti_SubscriberHandle subscriber;
} cupti;

enum {
    PROBLEM_SIZE = 512,
    /* CUDA 12.8. Before its Update 1, which has the same version, sampling and tracing exclude each
     * other. */
    OLDEST_TO_SAMPLE = 26
};

/* Fills in `cupti` from a loaded library. If it cannot, `problem` has the cause and the cure. */
bool library_bind(void *library, char problem[PROBLEM_SIZE]);

/* A function of the driver, or NULL. */
void *driver_find(const char *name);
#define DRIVER(name) ((__typeof__(name) *)driver_find(#name))

/* Calls it, and says whether it worked. `name` gets the version that the header chooses. */
#define DRIVER_DOES(name, ...) (DRIVER(name) && DRIVER(name)(__VA_ARGS__) == CUDA_SUCCESS)

/* Brackets the adapter's own work on any thread, and keeps errno. CUDA calls that it makes are not
 * the program's. Returns false, and needs no end, if the thread is in such work already. */
bool own_begin(void);
void own_end(void);

/* Every control call is made under this lock, and no wait for the GPU is. Callbacks can come with
 * the driver's locks held, so it gives up rather than wait for ever. It also fails after
 * library_abandon. */
bool control_take(void);
void control_release(void);

/* CUPTI has shut itself down, or the process is ending. */
void library_abandon(void);
bool library_abandoned(void);
