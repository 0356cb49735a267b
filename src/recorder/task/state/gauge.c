#include "recorder/task/state/gauge.h"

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
static uint64_t gather(const struct gauge *gauge) {
    for (uint64_t earlier = UINT64_MAX;;) {
        uint64_t earnings = 0;
        for (struct credit *credit = gauge->credits; credit; credit = credit->next) {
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

void gauge_settle(struct aggregate *aggregate, enum task_state state, struct credit *own) {
    struct gauge *gauge = &aggregate->gauges[state];
    if ((int64_t)(own->earned - LOAD(own->taken)) >= 0)
        return;
    uint64_t got = gather(gauge);
    if (!got) {
        got = 1;
        gauge->issued++;
        if (gauge->issued > aggregate->record->peaks[state])
            STORE(aggregate->record->peaks[state], gauge->issued);
        if (tasks->collecting)
            gauge->live_peak = MAX(gauge->live_peak, gauge->issued);
    }
    FETCH_ADD(own->taken, -got);
}

uint64_t gauge_recall(struct gauge *gauge) {
    for (struct credit *credit = gauge->credits; credit; credit = credit->next)
        gauge->issued -= take_all(credit, ACQUIRE(credit->earned));
    return gauge->issued;
}
