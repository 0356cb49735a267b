/* A thread's Python frames. The interpreter is neither stopped nor called. */
#pragma once

#include "unwind/python/layout.h"

struct python_frame {
    uint32_t module; /* The id of its function's record. */
    uint32_t line;
    /* If it is the first that one call of the evaluator ran, an address in that call's native
     * frame, or 1 if the version does not say which. Otherwise 0. */
    uint64_t entry;
};

/* One thread's. All zero at first. */
struct python_thread {
    int32_t tid; /* For another process. */
    uint32_t key;
    uint64_t state;
};

/* Lists them from the innermost, and returns how many there are. */
size_t python_frames(struct memory_view *view, struct target *target, const struct python *python,
                     struct python_thread *thread, struct python_frame *frames, size_t most);
