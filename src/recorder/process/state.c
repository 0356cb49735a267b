#include "recorder/process/state.h"

#include <sys/syscall.h>
#include <takt/common.h>
#include <unistd.h>

struct recorder recorder;
struct process *process;
THREAD_LOCAL bool inside_recorder;

/* Starts at 1, so that an annotation in an early constructor starts the recorder. */
int takt_bound_ = 1;

void recorder_set_bound(void) {
    STORE(takt_bound_, recorder.enabled ? recorder.level + 1 : 0);
}

void process_lock(struct signal_guard *guard) {
    inside_recorder = true;
    signal_guard_lock(guard, &process->lock);
}

void process_unlock(const struct signal_guard *guard) {
    lock_release(&process->lock);
    inside_recorder = false;
    signal_guard_end(guard);
}

bool process_is_borrowed(void) {
    return process->pid && process->pid != getpid();
}

bool process_is_on_signal_stack(void) {
    stack_t stack = {0};
    return syscall(SYS_sigaltstack, NULL, &stack) == 0 && (stack.ss_flags & SS_ONSTACK);
}

struct process_header *process_header(void) {
    return process ? ACQUIRE(process->store.header) : NULL;
}

void *process_reserve(enum record_type type, size_t size) {
    void *record = chunks_reserve(&process->chunks, type, size);
    if (!record && store_extend(&process->store, &process->chunks, size))
        record = chunks_reserve(&process->chunks, type, size);
    return record;
}
