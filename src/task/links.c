#include "task/links.h"

#include "adapter/adapter.h"

struct links *links_of(struct worker *worker, struct task *task) {
    struct links *links = task->links ? NULL : block_get(worker, sizeof *links);
    if (links) {
        *links = (struct links){0};
        task->links = links;
        task->usual = STEP_UNUSUAL;
    }
    return task->links;
}

void links_trail(struct worker *worker, const struct task *task, uint64_t ran,
                 struct adapter_trail *trail) {
    const struct links *links = task->links;
    trail_copy(trail, links ? links->before : NULL);
    const struct ledger *ledger = task->started ? ledger_of(worker, task->kind) : NULL;
    if (!ledger)
        return;
    bool joined = links && trail->count;
    trail_add(trail, (struct path_part){ledger->record->name, !(joined && links->on_before),
                                        ticks_between(joined ? links->ran_before : 0, ran)});
    trail->last = task->id;
}

void links_offer(struct worker *worker, struct links *links, const struct adapter_trail *trail,
                 uint64_t ran) {
    uint64_t held = links->before && trail_counts(links->before) ? links->before->ticks : 0;
    if (!trail_counts(trail) || trail->ticks + links->ran_before <= held + ran)
        return;
    trail_keep(worker, &links->before, trail);
    links->ran_before = ran;
    links->on_before = false;
}

void links_hear(struct worker *worker, struct links *links, enum bond bond, uint64_t id,
                const struct adapter_trail *trail, bool poisons) {
    if (poisons && bond != BOND_CHILD && !links->poison)
        links->poison = id;
    if (bond == BOND_POISON)
        return;
    if (bond == BOND_BEFORE) {
        links_offer(worker, links, trail, 0);
    } else if (!links->awaited || trail->ticks > links->awaited->ticks) {
        trail_keep(worker, &links->awaited, trail);
        links->awaited_is_child = bond == BOND_CHILD;
    }
    if (recorder.settings.trace && bond != BOND_CHILD && trail->last)
        buffer_append(worker, &links->arrows, &trail->last, sizeof trail->last);
}

bool edge_add(struct worker *worker, struct task *from, uint64_t waiter, enum bond bond) {
    struct edge *edge = block_get(worker, sizeof *edge);
    if (edge) {
        *edge = (struct edge){waiter, bond, from->successors};
        from->successors = edge;
    }
    return edge;
}

void path_draw_arrows(struct worker *worker, struct task *task) {
    if (!task->links)
        return;
    struct outcome *outcome = outcome_lock(task->id);
    struct buffer arrows = task->links->arrows;
    task->links->arrows = (struct buffer){0};
    outcome_unlock(outcome);
    for (size_t i = 0; i < arrows.used / sizeof(uint64_t); i++)
        takt_adapter_arrow(ARROW_ID(ARROW_DEPENDENCY, ((uint64_t *)arrows.bytes)[i]), false);
    buffer_free(worker, &arrows);
}

void path_free(struct worker *worker, struct task *task) {
    struct links *links = task->links;
    block_put(worker, links->before);
    block_put(worker, links->awaited);
    buffer_free(worker, &links->arrows);
    block_put(worker, links);
    task->links = NULL;
}
