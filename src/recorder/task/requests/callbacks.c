#include "recorder/task/requests/callbacks.h"

static bool goes_before(const struct call *call, const struct call *other) {
    return call->inbox && other->inbox &&
           call_response(call)->priority > call_response(other)->priority;
}

static void add(struct worker *worker, struct call *call) {
    struct call **link = &worker->calls;
    if (*link && !goes_before(call, worker->last_call))
        link = &worker->last_call->next;
    while (*link && !goes_before(call, *link))
        link = &(*link)->next;
    call->next = *link;
    *link = call;
    if (!call->next)
        worker->last_call = call;
}

void calls_add_response(struct worker *worker, struct call *call, uint32_t inbox) {
    call->inbox = inbox;
    add(worker, call);
}

void calls_add_listeners(struct worker *worker, takt_scope scope, takt_kind *kind) {
    struct call *call = block_get(worker, sizeof *call);
    if (!call) {
        task_no_memory();
        return;
    }
    *call = (struct call){.scope = scope, .kind = kind};
    add(worker, call);
}

void worker_call_back(struct worker *worker) {
    if (!worker->in_callback) {
        int saved_errno = errno;
        const char *failure = task_failure;
        worker->in_callback = true;
        while (worker->calls) {
            struct call *call = worker->calls;
            worker->calls = call->next;
            if (!(call->inbox ? inbox_deliver(worker, call) : listeners_call(worker, call)))
                return;
        }
        worker->in_callback = false;
        task_failure = failure ? failure : task_failure;
        errno = saved_errno;
    }
    worker_leave(worker);
}

void calls_await(const struct worker *worker, const void *source) {
    if (worker->in_callback)
        return;
    for (const struct worker *other = ACQUIRE(tasks->workers); other; other = other->next)
        for (unsigned tries = 0; __atomic_load_n(&other->calling, __ATOMIC_SEQ_CST) == source ||
                                 ACQUIRE(other->listener) == source;)
            tasks_pause(tries++);
}
