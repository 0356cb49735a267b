/* The kernel shows only a blocked thread's stack pointer. Where code keeps frame pointers, and no
 * inner function has saved that register, it has to be found on the stack. */
#pragma once

#include "unwind/unwind.h"

struct frame_search {
    struct foreign *stack;
    struct target *target;
    struct memory_view *view;
};

/* That of the function which begins at `start`, or 0. */
uint64_t frame_pointer_find(const struct frame_search *search, uint64_t start,
                            uint64_t stack_pointer);
