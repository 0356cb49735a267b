#include "task/path.h"

#include "adapter/adapter.h"
#include "base/text.h"
#include "record/warn.h"
#include "task/kind.h"
#include "task/stay.h"
#include "task/trail.h"

#include <inttypes.h>

enum bond {
    BOND_BEFORE,  /* The waiting task's whole body comes after the other. */
    BOND_AWAITED, /* What follows its next takt_task_join does. */
    BOND_CHILD,   /* The same, but a failure does not spread. */
    BOND_POISON,  /* Only a failure is still to be told. */
};

struct edge {
    uint64_t waiter;
    enum bond bond;
    struct edge *next;
};

struct links {
    struct adapter_trail *before;
    uint64_t ran_before; /* The task's own time that `before` has taken the place of. */
    bool on_before;      /* `before` has this task's earlier part in it, by way of a child. */
    struct adapter_trail *awaited;
    bool awaited_is_child;
    uint64_t poison;
    uint64_t outstanding; /* Edges of BOND_BEFORE that have not been heard from. */
    struct buffer arrows;
};

/* The task's outcome is locked. */
static struct links *links_of(struct worker *worker, struct task *task) {
    struct links *links = task->links ? NULL : block_get(worker, sizeof *links);
    if (links) {
        *links = (struct links){0};
        task->links = links;
    }
    return task->links;
}

/* The longest path to where a task is after `ran` ticks of its own. */
static void trail_of(struct worker *worker, const struct task *task, uint64_t ran,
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

/* Makes `trail` the start of a task's path if that is then longer. It ended `ran` into the task. */
static void offer(struct worker *worker, struct links *links, const struct adapter_trail *trail,
                  uint64_t ran) {
    uint64_t held = links->before && trail_counts(links->before) ? links->before->ticks : 0;
    if (!trail_counts(trail) || trail->ticks + links->ran_before <= held + ran)
        return;
    trail_keep(worker, &links->before, trail);
    links->ran_before = ran;
    links->on_before = false;
}

/* Tells a task of the end of `id`. Its outcome is locked, and it has links. */
static void hear(struct worker *worker, struct links *links, enum bond bond, uint64_t id,
                 const struct adapter_trail *trail, bool poisons) {
    if (poisons && bond != BOND_CHILD && !links->poison)
        links->poison = id;
    if (bond == BOND_POISON)
        return;
    if (bond == BOND_BEFORE) {
        offer(worker, links, trail, 0);
    } else if (!links->awaited || trail->ticks > links->awaited->ticks) {
        trail_keep(worker, &links->awaited, trail);
        links->awaited_is_child = bond == BOND_CHILD;
    }
    if (recorder.settings.trace && bond != BOND_CHILD && trail->last)
        buffer_append(worker, &links->arrows, &trail->last, sizeof trail->last);
}

/* Frees the edges, except that it returns those that must still hear of a failure. */
static struct edge *tell(struct worker *worker, struct edge *edge, uint64_t id,
                         const struct adapter_trail *trail, bool poisons, bool more_to_come) {
    struct edge *kept = NULL;
    for (struct edge *next; edge; edge = next) {
        next = edge->next;
        struct outcome *outcome = outcome_lock(edge->waiter);
        enum step step;
        struct task *waiter = task_glimpse(edge->waiter, &step);
        if (waiter && step < STEP_ENDED) {
            waiter->links->outstanding -= edge->bond == BOND_BEFORE;
            hear(worker, waiter->links, edge->bond, id, trail, poisons);
        }
        outcome_unlock(outcome);
        if (more_to_come && edge->bond != BOND_CHILD) {
            *edge = (struct edge){edge->waiter, BOND_POISON, kept};
            kept = edge;
        } else {
            block_put(worker, edge);
        }
    }
    return kept;
}

void path_conclude(struct worker *worker, struct task *task, struct outcome *outcome,
                   enum step step) {
    if (task->started && task->result == TAKT_STATUS_INTERRUPT_REQUESTED)
        STORE(task->result, TAKT_STATUS_TERMINATED_EARLY);
    struct adapter_trail trail;
    trail_of(worker, task, task->ran, &trail);
    trail.ended = task->ended ? task->ended : recorder_ticks();
    bool poisons = task->result;
    if (outcome_yields(outcome, task->id)) {
        trail_store(outcome, &trail, task->id);
        outcome->poisons = poisons;
    }
    struct edge *edges = task->successors;
    task->successors = NULL;
    bool more_to_come = task->work && !poisons;
    PUBLISH(task->step, step);
    outcome_unlock(outcome);
    if (worker->record)
        trail_record(worker, &trail);
    edges = tell(worker, edges, task->id, &trail, poisons, more_to_come);
    if (!edges)
        return;
    outcome = outcome_lock(task->id);
    struct edge **tail = &task->successors;
    while (*tail)
        tail = &(*tail)->next;
    *tail = edges;
    path_conclude_work(worker, task, outcome);
}

void path_conclude_work(struct worker *worker, struct task *task, struct outcome *outcome) {
    uint64_t id = task->id;
    bool poisons = task->result;
    struct edge *edges = NULL;
    if (task->step >= STEP_ENDED && (poisons || !task->work)) {
        edges = task->successors;
        task->successors = NULL;
        if (outcome->id == id)
            outcome->poisons = poisons;
    }
    outcome_unlock(outcome);
    tell(worker, edges, id, NULL, poisons, false);
}

static bool add_edge(struct worker *worker, struct task *from, uint64_t waiter, enum bond bond) {
    struct edge *edge = block_get(worker, sizeof *edge);
    if (edge) {
        *edge = (struct edge){waiter, bond, from->successors};
        from->successors = edge;
    }
    return edge;
}

static int out_of_reach(struct worker *worker, const struct task *task, uint64_t id, bool old) {
    if (task_inherited(id))
        return 0;
    struct ledger *ledger = old ? ledger_of(worker, task->kind) : NULL;
    if (ledger)
        ledger_blind(ledger, BLIND_TO_OLD_TASKS);
    char shown[SHOWN_SIZE];
    if (incident(INCIDENT_TASK_UNKNOWN))
        warn(INCIDENT_TASK_UNKNOWN, "'%s' was to wait for %" PRIu64 ", which %s",
             text_escape(kinds[task->kind]->name, shown, sizeof shown), id,
             old ? "ended too many tasks ago (TAKT_TASK_REACH)" : "is the id of no other task");
    return old ? task_fail(ERANGE, "the task ended too many tasks ago (TAKT_TASK_REACH)")
               : task_fail(ENOENT, "no other task has that id");
}

/* A task that is named late, but ended before this one started, came before all of it. */
static enum bond bond_to(const struct task *task, const struct adapter_trail *ended) {
    return !task->started || (ended && ended->ended <= task->started) ? BOND_BEFORE : BOND_AWAITED;
}

static int after(struct worker *worker, struct task *task, uint64_t id) {
    if (!id)
        return 0;
    if (task->step >= STEP_ENDED)
        return task->result == TAKT_STATUS_CANCELLED ? 0
                                                     : task_out_of_order(task, "takt_task_after");
    if (id == task->id)
        return out_of_reach(worker, task, id, false);
    struct outcome *own = outcome_lock(task->id);
    struct links *links = links_of(worker, task);
    outcome_unlock(own);
    if (!links)
        return task_no_memory();

    struct outcome *outcome = outcome_lock(id);
    enum step step;
    struct task *earlier = task_glimpse(id, &step);
    enum bond bond = bond_to(task, NULL);
    bool in_flight = earlier && step < STEP_ENDED;
    bool added = in_flight && add_edge(worker, earlier, task->id, bond);
    if (earlier && !in_flight && LOAD(earlier->work) && task_find(id))
        add_edge(worker, earlier, task->id, BOND_POISON);
    bool known = !in_flight && outcome->id == id;
    bool old = !outcome_yields(outcome, id) && id >= tasks->first_id;
    bool poisons = outcome->poisons;
    struct adapter_trail trail;
    if (known)
        trail_load(outcome, &trail);
    outcome_unlock(outcome);
    if (!added && !known)
        return in_flight ? task_no_memory() : out_of_reach(worker, task, id, old);

    own = outcome_lock(task->id);
    if (known)
        hear(worker, links, bond_to(task, &trail), id, &trail, poisons);
    else
        links->outstanding += bond == BOND_BEFORE;
    outcome_unlock(own);
    return 0;
}

int takt_task_after(takt_task *task, uint64_t id) {
    TASK_CALL(task, after, id);
}

static uint64_t ran_until(const struct task *task, uint64_t now) {
    return task->ran + (task->since ? ticks_between(task->since, now) : 0);
}

void path_adopt(struct worker *worker, struct task *child) {
    struct task *parent = stays_current(worker);
    if (!parent)
        return;
    struct adapter_trail trail;
    uint64_t now = recorder_ticks();
    struct outcome *outcome = outcome_lock(parent->id);
    trail_of(worker, parent, ran_until(parent, now), &trail);
    trail.ended = now;
    bool linked = links_of(worker, parent);
    outcome_unlock(outcome);
    if (linked && links_of(worker, child) && add_edge(worker, child, parent->id, BOND_CHILD))
        offer(worker, child->links, &trail, 0);
}

static int join(struct worker *worker, struct task *task) {
    if (task->step < STEP_RUNNING || task->step > STEP_SUSPENDED)
        return task_out_of_order(task, "takt_task_join");
    uint64_t ran = ran_until(task, recorder_ticks());
    struct outcome *outcome = outcome_lock(task->id);
    struct links *links = task->links;
    if (links && links->awaited) {
        const struct adapter_trail *earlier = links->before;
        offer(worker, links, links->awaited, ran);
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

void path_check_start(struct task *task) {
    struct outcome *outcome = outcome_lock(task->id);
    bool early = task->links->outstanding;
    outcome_unlock(outcome);
    char shown[SHOWN_SIZE];
    if (early && incident(INCIDENT_TASK_ORDER))
        warn(INCIDENT_TASK_ORDER, "'%s' started before a task that it waits for had ended",
             text_escape(kinds[task->kind]->name, shown, sizeof shown));
}

uint64_t path_poison(const struct task *task) {
    struct outcome *outcome = outcome_lock(task->id);
    uint64_t poison = task->links ? task->links->poison : 0;
    outcome_unlock(outcome);
    return poison;
}

uint64_t takt_task_poisoned(const takt_task *handle) {
    struct worker *worker = handle ? worker_enter() : NULL;
    if (!worker)
        return 0;
    const struct task *task = task_find((uintptr_t)handle);
    uint64_t poison = task ? path_poison(task) : 0;
    worker_leave(worker);
    return poison;
}

static int give_trail(struct worker *worker, const struct task *task, struct adapter_trail *trail) {
    if (task->step == STEP_ENDED) {
        trail_of(worker, task, task->ran, trail);
        trail->ended = task->ended ? task->ended : recorder_ticks();
    }
    return 0;
}

static int follow(struct worker *worker, struct task *task, const struct adapter_trail *trail) {
    struct outcome *outcome = outcome_lock(task->id);
    if (task->step < STEP_ENDED && links_of(worker, task))
        hear(worker, task->links, bond_to(task, trail), trail->last, trail, false);
    outcome_unlock(outcome);
    return 0;
}

static int copy_out(const takt_task *task, struct adapter_trail *trail) {
    TASK_CALL(task, give_trail, trail);
}

static int copy_in(takt_task *task, const struct adapter_trail *trail) {
    TASK_CALL(task, follow, trail);
}

void takt_adapter_task_trail(const takt_task *task, struct adapter_trail *trail) {
    trail_copy(trail, NULL);
    copy_out(task, trail);
}

void takt_adapter_task_follow(takt_task *task, const struct adapter_trail *trail) {
    copy_in(task, trail);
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
    if (!links)
        return;
    block_put(worker, links->before);
    block_put(worker, links->awaited);
    buffer_free(worker, &links->arrows);
    block_put(worker, links);
    task->links = NULL;
}
