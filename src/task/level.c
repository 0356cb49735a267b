#include "task/level.h"

static uint64_t take_all(struct credit *credit, uint64_t earned) {
    uint64_t taken = LOAD(credit->taken);
    while ((int64_t)(earned - taken) > 0)
        if (__atomic_compare_exchange_n(&credit->taken, &taken, earned, false, __ATOMIC_ACQ_REL,
                                        __ATOMIC_RELAXED))
            return earned - taken;
    return 0;
}

/* Some credits, or 0 if there was a moment when nobody had one. One pass cannot show that, since a
 * worker may earn behind it while another spends ahead of it. Two that see the same earnings do. */
static uint64_t gather(const struct level *level) {
    for (uint64_t earlier = UINT64_MAX;;) {
        uint64_t earnings = 0;
        for (struct credit *credit = level->credits; credit; credit = credit->next) {
            uint64_t earned = ACQUIRE(credit->earned);
            uint64_t got = take_all(credit, earned);
            if (got)
                return got;
            earnings += earned;
        }
        if (earnings == earlier)
            return 0;
        earlier = earnings;
    }
}

static void settle(struct group *group, enum task_phase phase, struct credit *own) {
    struct level *level = &group->levels[phase];
    if ((int64_t)(own->earned - LOAD(own->taken)) >= 0)
        return;
    uint64_t got = gather(level);
    if (!got) {
        got = 1;
        level->issued++;
        if (level->issued > group->record->peaks[phase])
            STORE(group->record->peaks[phase], level->issued);
        if (tasks->collecting)
            level->live_peak = MAX(level->live_peak, level->issued);
    }
    FETCH_ADD(own->taken, -got);
}

void levels_settle(struct worker *worker, struct ledger *ledger, enum task_phase phase) {
    tasks_lock();
    settle(&tasks->all, phase, &worker->credits[phase]);
    settle(ledger->group, phase, &ledger->credits[phase]);
    tasks_unlock();
}

uint64_t level_recall(struct level *level) {
    for (struct credit *credit = level->credits; credit; credit = credit->next)
        level->issued -= take_all(credit, ACQUIRE(credit->earned));
    return level->issued;
}
