/* Where responses go: a callback, or a queue. */
#include "recorder/process/warn.h"
#include "recorder/task/requests/callbacks.h"

#include <inttypes.h>

/* It is never freed, and serves its number again if that is opened again. */
struct inbox {
    uint64_t openings; /* Odd while it is open. */
    takt_response_callback callback;
    void *data;
    _Alignas(64) bool locked; /* Guards the queue. */
    struct call *heap;
    uint64_t sequence;
};

static bool comes_first(const struct call *a, const struct call *b) {
    int order = COMPARE(call_response(a)->priority, call_response(b)->priority);
    return order ? order > 0 : a->sequence < b->sequence;
}

/* Of two skew heaps. */
static struct call *merge(struct call *a, struct call *b) {
    struct call *root = NULL;
    struct call **link = &root;
    while (a && b) {
        struct call *first = comes_first(a, b) ? a : b;
        b = first == a ? b : a;
        *link = first;
        a = first->other;
        first->other = first->next;
        link = &first->next;
    }
    *link = a ? a : b;
    return root;
}

static bool is_open(const struct inbox *inbox) {
    return inbox && __atomic_load_n(&inbox->openings, __ATOMIC_SEQ_CST) % 2;
}

static bool enqueue(struct inbox *inbox, struct call *call) {
    spin_take(&inbox->locked);
    bool open = is_open(inbox) && !LOAD(inbox->callback);
    if (open) {
        call->next = call->other = NULL;
        call->sequence = inbox->sequence++;
        inbox->heap = merge(inbox->heap, call);
    }
    spin_release(&inbox->locked);
    return open;
}

bool inbox_deliver(struct worker *worker, struct call *call) {
    struct inbox *inbox = registry_get(&tasks->inboxes, call->inbox);
    /* A thread that closes it stores and then looks too, so one of us sees the other. */
    __atomic_store_n(&worker->calling, inbox, __ATOMIC_SEQ_CST);
    uint64_t openings = inbox ? __atomic_load_n(&inbox->openings, __ATOMIC_SEQ_CST) : 0;
    takt_response_callback callback = openings % 2 ? ACQUIRE(inbox->callback) : NULL;
    void *data = callback ? ACQUIRE(inbox->data) : NULL;
    if (callback && LOAD(inbox->openings) == openings) {
        worker_leave(worker);
        callback(call_response(call), data);
        if (!calls_return(worker))
            return false;
    } else if (inbox && enqueue(inbox, call)) {
        call = NULL;
    } else if (incident(INCIDENT_BAD_ARGUMENT)) {
        warn(INCIDENT_BAD_ARGUMENT, "a response was dropped, as inbox %" PRIu32 " was not open",
             call->inbox);
    }
    PUBLISH(worker->calling, NULL);
    block_put(worker, call);
    return true;
}

static int open_inbox(uint32_t number, takt_response_callback callback, void *data) {
    if (!number)
        return task_fail(EINVAL, "no inbox has the number 0");
    tasks_lock();
    struct inbox *inbox = registry_get(&tasks->inboxes, number);
    if (!inbox && (inbox = pool_carve(sizeof *inbox)) &&
        !registry_put(&tasks->inboxes, number, inbox))
        inbox = NULL;
    bool was_open = is_open(inbox);
    if (inbox && !was_open) {
        PUBLISH(inbox->callback, callback);
        PUBLISH(inbox->data, data);
        PUBLISH(inbox->openings, inbox->openings + 1);
    }
    tasks_unlock();
    if (was_open)
        return task_fail(EEXIST, "the inbox is open already");
    return inbox ? 0 : task_no_memory();
}

int takt_inbox_open(uint32_t inbox, takt_response_callback callback, void *data) {
    WORKER_CALL(true, open_inbox(inbox, callback, data));
}

static struct inbox *find(uint32_t number) {
    return number ? registry_get(&tasks->inboxes, number) : NULL;
}

static struct call *pop(struct call **heap) {
    struct call *call = *heap;
    if (call)
        *heap = merge(call->next, call->other);
    return call;
}

static int close_inbox(struct worker *worker, uint32_t number) {
    struct inbox *inbox = find(number);
    struct call *heap = NULL;
    tasks_lock();
    bool was_open = is_open(inbox);
    if (was_open) {
        spin_take(&inbox->locked);
        __atomic_store_n(&inbox->openings, inbox->openings + 1, __ATOMIC_SEQ_CST);
        heap = inbox->heap;
        inbox->heap = NULL;
        spin_release(&inbox->locked);
    }
    tasks_unlock();
    if (!was_open)
        return task_fail(ENOENT, "the inbox is not open");
    while (heap)
        block_put(worker, pop(&heap));
    calls_await(worker, inbox);
    return 0;
}

int takt_inbox_close(uint32_t inbox) {
    WORKER_CALL(true, close_inbox(worker, inbox));
}

takt_response *takt_inbox_take(uint32_t number) {
    struct worker *worker = worker_enter();
    if (!worker) {
        task_refused();
        return NULL;
    }
    struct inbox *inbox = find(number);
    struct call *call = NULL;
    if (is_open(inbox)) {
        spin_take(&inbox->locked);
        call = pop(&inbox->heap);
        spin_release(&inbox->locked);
    } else {
        task_fail(ENOENT, "the inbox is not open");
    }
    worker_leave(worker);
    return call ? call_response(call) : NULL;
}

void takt_response_destroy(takt_response *response) {
    if (response)
        block_destroy((struct call *)response - 1);
}
