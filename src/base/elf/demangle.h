/* Turns the symbols of C++ and of Fortran modules into the names that their authors wrote. */
#pragma once

#include <stddef.h>

enum {
    DEMANGLED_SIZE = 4096
};

/* Returns `out`, filled in, or `symbol` if that is a plain name or the result would not fit.
 * It does not allocate. */
const char *demangle(const char *symbol, char out[DEMANGLED_SIZE]);
