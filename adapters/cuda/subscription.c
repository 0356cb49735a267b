#include "cuda/subscription.h"

#include "cuda/faults.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const files[] = {"libcupti.so.13", "libcupti.so.12", "libcupti.so"};

struct search {
    CUpti_CallbackFunc callback;
    char *problem;
    bool is_over; /* Another library would do no better. */
    bool has_subscribed;
};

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

/* A program can ask for records with no subscription. Until somebody has, a flush is refused. */
static bool has_client(void) {
    return cupti.ActivityFlushAll(0) == CUPTI_SUCCESS;
}

static void try_library(struct search *search, void *library, bool is_programs) {
    if (!library)
        return;
    char holder[128] = "";
    char problem[PROBLEM_SIZE] = "";
    CUptiResult result = CUPTI_ERROR_NOT_INITIALIZED; /* As from one newer than the driver. */
    if (library_bind(library, problem)) {
        result = subscribe(search->callback, holder, sizeof holder - 1);
        if (result == CUPTI_SUCCESS && is_programs && has_client()) {
            cupti.Unsubscribe(cupti.subscriber);
            result = FAULT_PROGRAMS_OWN;
        }
        if (result != CUPTI_SUCCESS)
            fault_describe_subscription(result, holder, problem);
    }
    if (!*search->problem) /* The first is the one that the user is likely to have meant. */
        memcpy(search->problem, problem, sizeof problem);
    search->has_subscribed = result == CUPTI_SUCCESS;
    search->is_over = is_programs || result != CUPTI_ERROR_NOT_INITIALIZED;
    if (!search->is_over)
        dlclose(library);
}

static void try_file(struct search *search, const char *path) {
    if (!search->is_over)
        try_library(search, dlopen(path, RTLD_LAZY), false);
}

static void try_folder(struct search *search, const char *root, size_t length, const char *folder) {
    for (size_t i = 0; length && i < COUNT_OF(files); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s/%s", (int)length, root, folder, files[i]);
        try_file(search, path);
    }
}

/* The program's own copy is the only choice: two in one process would not know of each other. */
static void try_all(struct search *search) {
    static const char *const folders[] = {"/lib64", "/lib", "/extras/CUPTI/lib64"};
    const char *roots[] = {secure_getenv("CUDA_HOME"), secure_getenv("CUDA_PATH"),
                           secure_getenv("CONDA_PREFIX"), "/usr/local/cuda", "/opt/cuda"};
    for (size_t i = 0; i < COUNT_OF(files) && !search->is_over; i++)
        try_library(search, dlopen(files[i], RTLD_LAZY | RTLD_NOLOAD), true);
    for (const char *at = secure_getenv("LD_LIBRARY_PATH"); at && *at; at += *at == ':') {
        try_folder(search, at, strcspn(at, ":"), "");
        at += strcspn(at, ":");
    }
    for (size_t i = 0; i < COUNT_OF(files); i++)
        try_file(search, files[i]);
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        for (size_t j = 0; roots[i] && j < COUNT_OF(folders); j++)
            try_folder(search, roots[i], strlen(roots[i]), folders[j]);
}

bool subscription_take(CUpti_CallbackFunc callback, char problem[PROBLEM_SIZE]) {
    const struct settings *settings = takt_adapter_settings();
    const char *chosen = settings ? settings->cupti : NULL;
    struct search search = {callback, .problem = problem};
    *problem = 0;
    /* With no driver, or with the toolkit's stub, the CUPTI of CUDA 13.2 crashes. */
    if (!DRIVER_DOES(cuDriverGetVersion, &(int){0})) {
        fault_describe(FAULT_NO_DRIVER, problem);
        return false;
    }
    if (chosen) {
        try_library(&search, dlopen(chosen, RTLD_LAZY | RTLD_NOLOAD), true);
        try_file(&search, chosen);
    } else {
        try_all(&search);
    }
    if (search.has_subscribed)
        *problem = 0;
    else if (!*problem)
        snprintf(problem, PROBLEM_SIZE,
                 "cannot load CUPTI (%.256s); give --cupti the path of the CUDA toolkit's "
                 "libcupti.so",
                 chosen ? dlerror() : "it is not in the loader's path, or under CUDA_HOME");
    return search.has_subscribed;
}
