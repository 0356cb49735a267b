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
    shield_lock(shield, &sampling->lock);
}

void sampling_unlock(const struct shield *shield) {
    shield_unlock(shield, &sampling->lock);
}
