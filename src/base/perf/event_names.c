/* Kept apart from event.c, as libpfm4 brings its own copy of the kernel's header. */
#include "base/perf/event.h"

#if __has_include(<perfmon/pfmlib_perf_event.h>)

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

#define FIND(name) ((__typeof__(name) *)dlsym(library, #name))

/* Counted in user mode alone, these would open and then stay at zero. */
static bool happens_in_kernel(const struct perf_event_attr *attributes) {
    if (attributes->type != PERF_TYPE_SOFTWARE)
        return attributes->type == PERF_TYPE_TRACEPOINT;
    enum {
        CGROUP_SWITCHES = 11
    };
    return attributes->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
           attributes->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
           attributes->config == CGROUP_SWITCHES;
}

const char *event_encode(const char *name, struct event_code *code) {
    static void *library;
    if (!library && !(library = dlopen("libpfm.so.4", RTLD_LAZY | RTLD_LOCAL)))
        return "libpfm4, which knows the names of events, is not installed";
    /* Each time, since the program may use the library too, and may have shut it down. */
    if (!FIND(pfm_get_os_event_encoding) || FIND(pfm_initialize)() != PFM_SUCCESS)
        return "libpfm4 failed to start";
    /* With no size, libpfm4 fills in only the fields before config2. */
    struct perf_event_attr attributes = {.size = sizeof attributes};
    pfm_perf_encode_arg_t argument = {.attr = &attributes, .size = sizeof argument};
    int error = FIND(pfm_get_os_event_encoding)(name, PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
    if (error == PFM_ERR_NOTFOUND)
        return "libpfm4 knows no such event on this CPU";
    if (error)
        return FIND(pfm_strerror)(error);
    *code = (struct event_code){
        .type = attributes.type,
        .in_user = !attributes.exclude_user,
        .in_kernel = !attributes.exclude_kernel || happens_in_kernel(&attributes),
        .config = {attributes.config, attributes.config1, attributes.config2},
    };
    return NULL;
}

#else

const char *event_encode(const char *name, struct event_code *code) {
    (void)name;
    (void)code;
    return "takt was built without libpfm4 (libpfm4-dev)";
}

#endif
