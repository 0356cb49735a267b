#include "recorder/process/thread.h"

#include "recorder/process/state.h"
#include "store/events.h"

#include <pthread.h>
#include <sys/prctl.h>

static struct thread no_thread;
THREAD_LOCAL struct thread *this_thread = &no_thread;

static pthread_key_t exit_key;
static bool has_exit_key;

void thread_forget(void) {
    this_thread = &no_thread;
}

void thread_note_name(void) {
    if (this_thread->record)
        prctl(PR_GET_NAME, this_thread->record->name);
    if (this_thread->trace.page)
        prctl(PR_GET_NAME, this_thread->trace.page->name);
}

uint32_t thread_place(void) {
    const struct thread *thread = this_thread;
    if (!thread->record)
        return 0;
    /* The cursor itself moves only when the thread next catches up. */
    bool discarded = thread_is_outdated(thread, LOAD(process->store.header->generation),
                                        LOAD(process->shutoffs));
    return (discarded ? thread->root : thread_node(thread))->id;
}

void threads_interrupt(void) {
    __atomic_fetch_add(&process->epoch, 1, __ATOMIC_SEQ_CST);
    for (struct thread *thread = process->threads; thread; thread = thread->next)
        thread_shut_gates(thread);
}

bool threads_idle(void) {
    for (struct thread *thread = ACQUIRE(process->threads); thread; thread = thread->next)
        if (LOAD(thread->frame_count) ||
            node_at(LOAD(thread->cursor) | CURSOR_READY) != thread->root)
            return false;
    return true;
}

static void at_thread_exit(void *unused) {
    (void)unused;
    if (this_thread->record)
        this_thread->retire(this_thread);
}

void thread_watch_exit(void) {
    if (has_exit_key)
        pthread_setspecific(exit_key, this_thread);
}

void thread_set_up(void) {
    has_exit_key = pthread_key_create(&exit_key, at_thread_exit) == 0;
}
