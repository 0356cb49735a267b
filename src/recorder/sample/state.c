#include "recorder/sample/state.h"

#include "recorder/process/process.h"

struct sampling *sampling;

bool sampling_start(void) {
    if (!recorder_start())
        return false;
    if (!ACQUIRE(sampling))
        PUBLISH(sampling, (struct sampling *)process->for_sampler);
    return true;
}

extern void __tsan_init(void) __attribute__((weak, visibility("default")));

bool sampling_under_thread_sanitizer(void) {
    return __tsan_init;
}

/* ThreadSanitizer runs handlers late. If one of ours then lets it run one of the program's, gcc's
 * runtime leaves every signal blocked for good. So only an explicit request sends signals there. */
bool sampling_is_outside(void) {
    return sampling_under_thread_sanitizer() && recorder.settings.sample_implied;
}

void sampling_lock(struct signal_guard *guard) {
    signal_guard_lock(guard, &sampling->lock);
}

void sampling_unlock(const struct signal_guard *guard) {
    signal_guard_unlock(guard, &sampling->lock);
}
