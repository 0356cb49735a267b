#include "reader/symbols/libdw.h"

#ifdef HAVE_LIBDW

#include <dlfcn.h>
#include <pthread.h>

#define FIND(name) loaded = loaded && (dw.name = (__typeof__(dw.name))dlsym(library, #name));

struct libdw dw;

static bool loaded;

static void load(void) {
    void *library = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
    loaded = library;
    LIBDW_USED(FIND)
}

const char *libdw_unavailable(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    return loaded ? NULL : "libdw.so.1 (elfutils) is not installed";
}

#else

const char *libdw_unavailable(void) {
    return "this takt was built without libdw (libdw-dev on Debian)";
}

#endif
