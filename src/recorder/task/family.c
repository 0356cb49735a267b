#include "recorder/task/family.h"

#include "recorder/task/activation.h"
#include "recorder/task/dependencies/links.h"

static uint64_t ran_until(const struct task *task, uint64_t now) {
    return task->ran + (task->since ? ticks_between(task->since, now) : 0);
}

void family_adopt(struct worker *worker, struct task *child) {
    struct task *parent = activations_current(worker);
    if (!parent)
        return;
    struct adapter_chain chain;
    uint64_t now = recorder_ticks();
    struct outcome *outcome = outcome_lock(parent->id);
    links_chain(worker, parent, ran_until(parent, now), &chain);
    chain.ended = now;
    bool linked = links_of(worker, parent);
    outcome_unlock(outcome);
    if (linked && links_of(worker, child) && edge_add(worker, child, parent->id, EDGE_CHILD))
        links_offer(worker, child->links, &chain, 0);
}

static int join(struct worker *worker, struct task *task) {
    if (task->step < STEP_RUNNING || task->step > STEP_SUSPENDED)
        return task_out_of_order(task, "takt_task_join");
    uint64_t ran = ran_until(task, recorder_ticks());
    struct outcome *outcome = outcome_lock(task->id);
    struct links *links = task->links;
    if (links && links->awaited) {
        const struct adapter_chain *earlier = links->before;
        links_offer(worker, links, links->awaited, ran);
        if (links->before != earlier)
            links->on_before = links->awaited_is_child;
        block_put(worker, links->awaited);
        links->awaited = NULL;
    }
    outcome_unlock(outcome);
    return 0;
}

int takt_task_join(takt_task *task) {
    TASK_CALL(task, join);
}
