/* Symbols as their authors would write them. */
#pragma once

#include "base/arena.h"

#include <stdbool.h>

/* Demangles C++ of any length, Rust and gfortran's module procedures. A report from inside the
 * program has little stack, and leaves the longest names alone. Release it with arena_free. */
char *spell_symbol(struct arena *arena, const char *symbol, bool has_stack);

/* The same for a sampled function. It also drops the marks of a compiler's copies and pieces, and
 * knows OpenMP's outlined functions and more Fortran compilers. */
char *spell_function(struct arena *arena, const char *symbol, bool has_stack);

/* The names of OpenMP's outlined functions, from that and from older profiles. */
#define OUTLINED_NAMES "*(OpenMP body*,*._omp_fn.*,*.omp_outlined*,.omp_task_entry*"
