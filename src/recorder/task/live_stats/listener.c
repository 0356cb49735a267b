/* Listeners: their sets, their targets and their lifetimes. */
#include "recorder/task/live_stats/values.h"
#include "recorder/task/requests/callbacks.h"
#include "recorder/task/state/kind.h"
#include "recorder/task/state/kind_stats.h"

struct takt_listener {
    takt_stat_set set;
    takt_listener_callback callback;
    void *data;
    void (*release)(void *data);
    bool destroyed; /* The last of its callbacks to return frees it. */
};

/* The list is in the order of attaching. A callback is known by its attachment's number. */
struct attachment {
    takt_listener *listener;
    takt_target target;
    uint64_t number;
    struct attachment *next;
};

static takt_target normal(takt_scope scope, const takt_target *target) {
    return (takt_target){scope == TAKT_PER_KIND ? target->kind : NULL,
                         scope == TAKT_PER_WORKER ? target->worker : TAKT_ALL_WORKERS};
}

/* Odd, so that it is no address that calls_await may be given. */
static const void *token_of(const struct attachment *attachment) {
    return (const void *)(2 * attachment->number + 1);
}

static bool is_being_called(const takt_listener *listener) {
    for (const struct worker *worker = tasks->workers; worker; worker = worker->next)
        if (LOAD(worker->listener) == listener)
            return true;
    return false;
}

/* Leaves the worker meanwhile, and returns what calls_return did. */
static bool release(struct worker *worker, takt_listener *listener) {
    takt_listener copy = *listener;
    block_put(worker, listener);
    if (!copy.release)
        return true;
    worker_leave(worker);
    copy.release(copy.data);
    return calls_return(worker);
}

/* Claims the first listener of a target whose attachment comes after `*number`, or gives NULL. */
static takt_listener *claim(struct worker *worker, takt_scope scope, const takt_target *target,
                            uint64_t *number, takt_snapshot *stats) {
    tasks_lock();
    const struct attachment *next = tasks->collecting ? tasks->attachments : NULL;
    while (next &&
           (next->number <= *number || next->listener->set.scope != scope ||
            next->target.kind != target->kind ||
            (next->target.worker != TAKT_ALL_WORKERS && next->target.worker != target->worker)))
        next = next->next;
    takt_listener *listener = next ? next->listener : NULL;
    if (next) {
        *number = next->number;
        stats->set = listener->set;
        takt_target own = {target->kind, worker->id};
        values_read(worker, &own, stats);
        PUBLISH(worker->calling, token_of(next));
        PUBLISH(worker->listener, listener);
    }
    tasks_unlock();
    return listener;
}

bool listeners_call(struct worker *worker, struct call *call) {
    takt_scope scope = call->scope;
    takt_target target = normal(scope, &(takt_target){call->kind, LOAD(worker->id)});
    block_put(worker, call);
    /* A worker's calls are all on one thread, so they need no turn. */
    uint32_t *turn = scope == TAKT_PER_KIND
                         ? &worker->kind_stats[target.kind->index]->aggregate->turn
                     : scope == TAKT_PER_PROCESS ? &tasks->all.turn
                                                 : NULL;
    if (turn)
        lock_take(turn);
    worker->turn = turn;
    takt_snapshot stats;
    uint64_t number = 0;
    for (takt_listener *listener; (listener = claim(worker, scope, &target, &number, &stats));) {
        worker_leave(worker);
        listener->callback(listener, &stats, scope == TAKT_PER_PROCESS ? NULL : &target);
        if (!calls_return(worker))
            return false;
        tasks_lock();
        bool destroyed = listener->destroyed;
        PUBLISH(worker->calling, NULL);
        PUBLISH(worker->listener, NULL);
        bool last = destroyed && !is_being_called(listener);
        tasks_unlock();
        if (last && !release(worker, listener))
            return false;
    }
    worker->turn = NULL;
    if (turn)
        lock_release(turn);
    return true;
}

takt_listener *takt_listener_create(const takt_stat_set *set, takt_listener_callback callback,
                                    void *data, void (*release_data)(void *data)) {
    takt_listener *listener = set && callback ? block_create(sizeof *listener) : NULL;
    if (listener)
        *listener = (takt_listener){*set, callback, data, release_data, false};
    else if (!set || !callback)
        task_fail(EINVAL, "an argument is NULL");
    return listener;
}

void *takt_listener_data(const takt_listener *listener) {
    return listener ? listener->data : NULL;
}

/* The link to a listener's attachment, to `target` unless that is NULL, or else the last link. */
static struct attachment **link_to(const takt_listener *listener, const takt_target *target) {
    struct attachment **link = &tasks->attachments;
    while (*link && ((*link)->listener != listener ||
                     (target && ((*link)->target.kind != target->kind ||
                                 (*link)->target.worker != target->worker))))
        link = &(*link)->next;
    return link;
}

static void count(const struct attachment *attachment, int change) {
    FETCH_ADD(tasks->listeners[attachment->listener->set.scope], (uint32_t)change);
    if (attachment->target.kind)
        FETCH_ADD(tasks->aggregates[attachment->target.kind->index]->listeners, (uint32_t)change);
    stats_refresh();
}

static int attach(struct worker *worker, takt_listener *listener, const takt_target *given) {
    int error = target_check(listener->set.scope, given);
    struct attachment *attachment = error ? NULL : block_get(worker, sizeof *attachment);
    if (!attachment)
        return error ? error : task_no_memory();
    takt_target target = normal(listener->set.scope, given);
    values_read_counters(worker);
    tasks_lock();
    struct attachment **link = link_to(listener, &target);
    struct aggregate *aggregate = target.kind ? aggregate_of(target.kind->index) : &tasks->all;
    if (*link || listener->destroyed) {
        error = *link ? task_fail(EEXIST, "the listener is attached to that target already")
                      : task_fail(EINVAL, "the listener has been destroyed");
    } else if (!aggregate) {
        error = task_no_memory();
    } else {
        if (target.kind && !aggregate->listeners)
            values_restart(aggregate);
        *attachment = (struct attachment){listener, target, ++tasks->attachment_count, NULL};
        *link = attachment;
        count(attachment, 1);
    }
    tasks_unlock();
    if (error)
        block_put(worker, attachment);
    return error;
}

int takt_listener_attach(takt_listener *listener, const takt_target *target) {
    WORKER_CALL(listener, attach(worker, listener, target));
}

/* Returns the token of the attachment that it has removed, or NULL. */
static const void *unlink_one(struct worker *worker, const takt_listener *listener,
                              const takt_target *target) {
    tasks_lock();
    struct attachment **link = link_to(listener, target);
    struct attachment *attachment = *link;
    if (attachment) {
        *link = attachment->next;
        count(attachment, -1);
    }
    tasks_unlock();
    const void *token = attachment ? token_of(attachment) : NULL;
    block_put(worker, attachment);
    return token;
}

static int detach(struct worker *worker, const takt_listener *listener, const takt_target *given) {
    int error = target_check(listener->set.scope, given);
    if (error)
        return error;
    takt_target target = normal(listener->set.scope, given);
    const void *token = unlink_one(worker, listener, &target);
    if (!token)
        return task_fail(ENOENT, "the listener is not attached to that target");
    calls_await(worker, token);
    return 0;
}

int takt_listener_detach(takt_listener *listener, const takt_target *target) {
    WORKER_CALL(listener, detach(worker, listener, target));
}

void takt_listener_destroy(takt_listener *listener) {
    struct worker *worker = listener ? worker_enter() : NULL;
    if (!worker)
        return;
    /* A callback that is still running may attach it again. */
    for (bool attached = true; attached;) {
        while (unlink_one(worker, listener, NULL))
            continue;
        calls_await(worker, listener);
        tasks_lock();
        attached = *link_to(listener, NULL);
        bool unused = !attached && !is_being_called(listener);
        listener->destroyed = !attached;
        tasks_unlock();
        if (unused && !release(worker, listener))
            return;
    }
    worker_finish(worker, 0);
}
