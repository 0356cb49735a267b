#include "openmp/family.h"

#include "tasking/support.h"

void family_forget_data(struct family *family) {
    if (!family || !family->data)
        return;
    pthread_mutex_lock(&family->lock);
    data_clear(&family->data);
    pthread_mutex_unlock(&family->lock);
}

void family_release(struct family *family) {
    if (!family || !is_last(&family->references))
        return;
    family_forget_data(family);
    own_free(family);
}
