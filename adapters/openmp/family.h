/* The children of one parent, which may outlive it. Depend clauses order only siblings. */
#pragma once

#include "openmp/longest.h"

#include <pthread.h>

struct family {
    unsigned references;
    struct longest children;
    pthread_mutex_t lock;
    void *data;
};

ALWAYS_INLINE bool is_last(unsigned *references) {
    return __atomic_sub_fetch(references, 1, __ATOMIC_ACQ_REL) == 0;
}

/* Both take NULL. */
void family_forget_data(struct family *family);
void family_release(struct family *family);
