/* The frames of a stack, with their names, and which of them are plumbing that the tree leaves out.
 */
#pragma once

#include "reader/symbols/symbols.h"

enum frame_role {
    ROLE_PROGRAM,
    ROLE_LIBC,
    ROLE_STARTER,  /* It only starts a thread. */
    ROLE_TAKT,     /* Its calls of libc are takt's own, */
    ROLE_WRAPPER,  /* and these are the program's. */
    ROLE_OPENMP,   /* The runtime. */
    ROLE_OUTLINED, /* The body of a construct, which the compiler has made a function. */
    ROLE_OMP_LOCK,
    ROLE_MPI_CALL,
    ROLE_CUDA,
    ROLE_GPU_WAIT,
    ROLE_PYTHON,
    ROLE_INTERPRETER,
};

struct stack_frame {
    uint32_t function; /* In the profile's names, as are the next two. */
    uint32_t shown;
    uint32_t library; /* NONE if it has none. */
    uint32_t library_path;
    uint32_t place;      /* Among the symbols'. */
    uint32_t first_line; /* Of a Python function. */
    uint8_t role;
    bool is_unnamed;
    bool is_python; /* It has no machine code, even if it is the interpreter's. */
    bool is_hidden;
    bool is_known; /* For the cache. */
};

struct stack {
    ARRAY(struct stack_frame) frames; /* Outermost first. */
    bool is_partial;
    uint64_t callers; /* Stands for the very calls that led to the innermost function. */
    size_t start;     /* The first frame that is not part of starting the thread. */
};

/* What is known of each of the symbols' places. */
struct frame_cache {
    struct symbols *symbols;
    ARRAY(struct stack_frame) places;
};

/* Lists the stack that ends in a frame of an image, and hides its plumbing. `places` is zeros at
 * first, one for each frame of the image. */
void stack_trace(struct frame_cache *cache, const struct image *image, uint32_t *places,
                 uint32_t index, struct stack *stack);

/* Where the program's own frames end, if the thread is in an MPI call. `has_region` says that
 * takt's wrapper has opened one. */
size_t stack_start_of_mpi(const struct stack *stack, bool has_region);

/* The same for a call of CUDA's. */
size_t stack_start_of_cuda(const struct stack *stack);
