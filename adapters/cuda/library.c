#include "cuda/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdio.h>

enum {
    /* From CUDA 11.8 to 12.1. Those of CUDA 12 have records that begin as all later ones do. */
    OLDEST_TO_TRACE = 18,
    LOCK_TIMEOUT_S = 5
};

struct cupti cupti;

static pthread_mutex_t control = PTHREAD_MUTEX_INITIALIZER;
static bool abandoned;

static _Thread_local struct {
    bool inside;
    int saved_errno;
    int cancel_state;
} own;

static bool has_soname(const char *soname) {
    void *library = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    if (library)
        dlclose(library);
    return library == cupti.library;
}

static void *find_call(const char *name, const char **missing) {
    void *call = dlsym(cupti.library, name);
    *missing = call || *missing ? *missing : name;
    return call;
}

#define FIND_CALL(name) cupti.name = (__typeof__(cupti.name))find_call("cupti" #name, &missing);

bool library_bind(void *library, char problem[PROBLEM_SIZE]) {
    cupti = (struct cupti){.library = library};
    const char *missing = NULL;
    TRACING_CALLS(FIND_CALL)
    if (missing) {
        snprintf(problem, PROBLEM_SIZE,
                 "the library has no %s, so it is too old or is not CUPTI; give --cupti the "
                 "libcupti.so of CUDA 12 or later",
                 missing);
        return false;
    }
    if (cupti.GetVersion(&cupti.version) != CUPTI_SUCCESS || cupti.version < OLDEST_TO_TRACE ||
        (cupti.version == OLDEST_TO_TRACE && !has_soname("libcupti.so.12"))) {
        snprintf(problem, PROBLEM_SIZE,
                 "CUPTI is too old (version %u); give --cupti the libcupti.so of CUDA 12 or later",
                 cupti.version);
        return false;
    }
    SAMPLING_CALLS(FIND_CALL)
    cupti.can_sample = !missing && cupti.version >= OLDEST_TO_SAMPLE;
    OPTIONAL_CALLS(FIND_CALL)
    return true;
}

/* The CUDA runtime loads the driver privately, so its names are not in the global scope. */
void *driver_find(const char *name) {
    static void *driver;
    if (!ACQUIRE(driver))
        PUBLISH(driver, dlopen("libcuda.so.1", RTLD_LAZY));
    return ACQUIRE(driver) ? dlsym(ACQUIRE(driver), name) : NULL;
}

bool own_begin(void) {
    if (own.inside)
        return false;
    own.inside = true;
    own.saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &own.cancel_state);
    takt_adapter_own_begin();
    return true;
}

void own_end(void) {
    takt_adapter_own_end();
    pthread_setcancelstate(own.cancel_state, NULL);
    errno = own.saved_errno;
    own.inside = false;
}

bool control_take(void) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += LOCK_TIMEOUT_S;
    if (library_abandoned() || pthread_mutex_timedlock(&control, &deadline) != 0)
        return false;
    if (!library_abandoned())
        return true;
    control_release();
    return false;
}

void control_release(void) {
    pthread_mutex_unlock(&control);
}

void library_abandon(void) {
    STORE(abandoned, true);
}

bool library_abandoned(void) {
    return LOAD(abandoned);
}
