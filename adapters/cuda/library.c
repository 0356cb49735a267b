#include "cuda/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    OLDEST_TO_TRACE = 19, /* CUDA 12.0, whose records begin as all later ones do. */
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

static void *open_in(const char *root, const char *folder, int flags) {
    static const char *const files[] = {"libcupti.so.13", "libcupti.so.12", "libcupti.so"};
    void *library = NULL;
    for (size_t i = 0; root && !library && i < COUNT_OF(files); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s%s", root, folder, files[i]);
        library = dlopen(path, RTLD_LAZY | flags);
    }
    return library;
}

/* The program's own copy comes first: two in one process would not know of each other. */
static void *search(void) {
    static const char *const folders[] = {"/lib64/", "/lib/", "/extras/CUPTI/lib64/"};
    const char *roots[] = {secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"),
                           secure_getenv("CONDA_PREFIX"), "/usr/local/cuda", "/opt/cuda"};
    void *library = open_in("", "", RTLD_NOLOAD);
    library = library ? library : open_in("", "", 0);
    for (size_t i = 0; !library && i < COUNT_OF(roots) * COUNT_OF(folders); i++)
        library = open_in(roots[i / COUNT_OF(folders)], folders[i % COUNT_OF(folders)], 0);
    return library;
}

static void *find_call(const char *name, const char **missing) {
    void *call = dlsym(cupti.library, name);
    *missing = call || *missing ? *missing : name;
    return call;
}

#define FIND_CALL(name) cupti.name = (__typeof__(cupti.name))find_call("cupti" #name, &missing);

bool library_load(char problem[PROBLEM_SIZE]) {
    const struct settings *settings = takt_adapter_settings();
    const char *chosen = settings ? settings->cupti : NULL;
    cupti.library = chosen ? dlopen(chosen, RTLD_LAZY) : search();
    if (!cupti.library) {
        snprintf(problem, PROBLEM_SIZE,
                 "cannot load CUPTI (%.256s); give --cupti the path of the CUDA toolkit's "
                 "libcupti.so",
                 chosen ? dlerror() : "it is not in the loader's path, or under CUDA_HOME");
        return false;
    }
    const char *missing = NULL;
    TRACING_CALLS(FIND_CALL)
    if (missing) {
        snprintf(problem, PROBLEM_SIZE,
                 "the library has no %s, so it is too old or is not CUPTI; give --cupti the "
                 "libcupti.so of CUDA 12 or later",
                 missing);
        return false;
    }
    if (cupti.GetVersion(&cupti.version) != CUPTI_SUCCESS || cupti.version < OLDEST_TO_TRACE) {
        snprintf(problem, PROBLEM_SIZE,
                 "CUPTI is too old (version %u); give --cupti the libcupti.so of CUDA 12 or later",
                 cupti.version);
        return false;
    }
    SAMPLING_CALLS(FIND_CALL)
    cupti.can_sample = !missing && cupti.version >= OLDEST_TO_SAMPLE;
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
