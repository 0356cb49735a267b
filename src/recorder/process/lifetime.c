#include "recorder/process/lifetime.h"

#include "recorder/process/own_watcher.h"
#include "recorder/process/process.h"
#include "recorder/process/start_order.h"
#include "recorder/process/thread.h"
#include "recorder/process/totals.h"
#include "recorder/process/usage.h"
#include "recorder/process/write_back.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* For a process that is ending. */
static bool make_file(void) {
    return recorder_start() && !process_is_on_signal_stack() &&
           access(recorder.folder, W_OK) == 0 && process_has_data();
}

static void set_state(enum process_state state) {
    if (!process || process_is_borrowed())
        return;
    int saved_errno = errno;
    __atomic_store_n(&process->state, state, __ATOMIC_SEQ_CST);
    if (state == PROCESS_EXITED)
        totals_note_exit(make_file);
    errno = saved_errno;
    struct process_header *header = process_header();
    /* After a fork that ran no handlers, only this tells the child of a vfork. */
    if (!header || header->identity.pid != getpid())
        return;
    thread_note_name();
    if (!inside_recorder)
        OBSERVE(at_end(state == PROCESS_EXITED));
    usage_note(header, true);
    if (header->is_rank)
        usage_note_children(header);
    STORE(header->counted_elsewhere, process_is_counted_elsewhere(state));
    process_anchor();
    PUBLISH(header->state, state);
    errno = saved_errno;
}

void process_set_state(enum process_state state) {
    set_state(state);
    if (state == PROCESS_REPLACED)
        write_back_before_exec();
    else
        write_back(state == PROCESS_EXITED);
}

void process_exit(void) {
    if (process && process_is_borrowed()) {
        totals_note_borrowed_exit();
        return;
    }
    set_state(PROCESS_EXITED);
    write_back_at_exit();
}

static void after_destructors(int status, void *unused) {
    (void)status;
    (void)unused;
    write_back_at_exit();
}

__attribute__((constructor(START_PROCESS))) static void at_load(void) {
    int saved_errno = errno;
    if (recorder_start() && *recorder.folder) {
        at_quick_exit(process_exit);
        write_back_after_exec();
        totals_start(process_has_data);
        own_watcher_start();
    }
    errno = saved_errno;
}

/* Nothing is unmapped, so other threads and later destructors go on recording. A handler that is
 * registered now runs after the last of those destructors. */
__attribute__((destructor)) static void at_exit(void) {
    if (process && process_is_borrowed())
        totals_note_borrowed_exit();
    set_state(PROCESS_EXITED);
    if (write_back_is_due() && on_exit(after_destructors, NULL) != 0)
        write_back_at_exit();
}
