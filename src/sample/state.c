#include "sample/state.h"

#include "record/process.h"

struct sampling *sampling;

bool sampling_start(void) {
    if (!recorder_start())
        return false;
    if (ACQUIRE(sampling))
        return true;
    struct shield shield;
    process_lock(&shield);
    if (!sampling)
        PUBLISH(sampling, pages_get_unforked(sizeof *sampling));
    process_unlock(&shield);
    return sampling;
}

void sampling_lock(struct shield *shield) {
    shield_raise(shield);
    lock_take(&sampling->lock);
}

void sampling_unlock(const struct shield *shield) {
    lock_release(&sampling->lock);
    shield_lower(shield);
}

bool sampling_open_store(void) {
    if (process_header())
        return true;
    struct shield shield;
    process_lock(&shield);
    bool open = process_open();
    process_unlock(&shield);
    return open;
}
