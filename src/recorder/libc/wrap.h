/* For files that stand in for functions of libc and pass the calls on. */
#pragma once

#include "base/compiler.h"

#include <dlfcn.h>

#define DECLARE_REAL(name) __typeof__(name) *(name);
#define FIND_REAL(name) STORE(real.name, (__typeof__(real.name))dlsym(RTLD_NEXT, #name));

/* Defines find_real(), for a list of names. Call it at start-up, as a signal handler or the child
 * of a vfork may not call the loader. */
#define DEFINE_REAL(list)                                                                          \
    static struct { list(DECLARE_REAL) } real;                                                     \
    static void find_real(void) {                                                                  \
        list(FIND_REAL)                                                                            \
    }

#define REAL(name) (LOAD(real.name) ? (void)0 : find_real(), LOAD(real.name))
