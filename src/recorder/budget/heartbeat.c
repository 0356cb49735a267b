#include "recorder/budget/heartbeat.h"

#include "base/random.h"
#include "recorder/budget/budget.h"
#include "recorder/process/process.h"
#include "store/write/estimator.h"

enum {
    HEARTBEAT_COMING = 1, /* Stands for a moment that has not been read yet. */
    /* Waking a thread takes some 15 us, and may use a third of the budget. */
    GAP_NS_AT_ONE_PERCENT = 5000000,
    SHORTEST_GAP_NS = 5000000,
    LONGEST_GAP_NS = 50000000,
};

/* The heartbeats that were due well before the background thread got a CPU. */
struct overdue {
    uint64_t moments[32];
    size_t count;
};

/* On a crowded CPU, the background thread tends to run just as another's wait for that CPU ends,
 * and would miss the wait. But a thread that makes thinned calls reads the clock every few
 * microseconds, so one that has not since a heartbeat was due is still where it was then. */
static uint64_t moment_for(const struct thread *thread, const struct overdue *overdue) {
    uint64_t heard = LOAD(thread->budget.heard);
    for (size_t i = 0; i < overdue->count; i++)
        if (overdue->moments[i] > heard)
            return overdue->moments[i];
    return recorder_ticks();
}

/* The clock is read only once the gate is shut, so that no call can begin after the heartbeat
 * unseen. */
static void tell(struct thread *thread, const struct overdue *overdue) {
    uint64_t expected = 0;
    if (!__atomic_compare_exchange_n(&thread->budget.heartbeat, &expected, HEARTBEAT_COMING, false,
                                     __ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
        return;
    __atomic_store_n(&thread->budget_gate, 0, __ATOMIC_SEQ_CST);
    expected = HEARTBEAT_COMING;
    __atomic_compare_exchange_n(&thread->budget.heartbeat, &expected, moment_for(thread, overdue),
                                false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

static uint64_t scaled(uint64_t value, uint64_t times, uint64_t over) {
    return (uint64_t)((__uint128_t)value * times / over);
}

int64_t heartbeat_send(void) {
    static uint64_t random;
    static uint64_t due;
    int64_t wanted_ns = (int64_t)GAP_NS_AT_ONE_PERCENT * 10000 / recorder.settings.budget;
    uint64_t gap_ns = (uint64_t)MIN(MAX(wanted_ns, SHORTEST_GAP_NS), LONGEST_GAP_NS);
    const struct process_header *header = process_header();
    if (!header)
        return (int64_t)gap_ns;
    struct anchor now = clock_anchor(recorder.clock);
    int64_t lived_ns = now.monotonic_ns - header->first.monotonic_ns;
    if (lived_ns <= 0 || now.ticks <= header->first.ticks)
        return (int64_t)gap_ns;
    uint64_t gap = MAX(scaled(gap_ns, now.ticks - header->first.ticks, (uint64_t)lived_ns), 1000);
    STORE(process->heartbeat_ticks, gap);
    if (!due) {
        random = hash_word(now.ticks);
        due = now.ticks;
    }
    if (due <= now.ticks) {
        struct overdue overdue = {0};
        for (; due <= now.ticks; due += scaled(gap, random_exponential(&random), RANDOM_ONE))
            if (now.ticks - due > gap / MOST_REACHES_TO_A_HEARTBEAT &&
                overdue.count < COUNT_OF(overdue.moments))
                overdue.moments[overdue.count++] = due;
        for (struct thread *thread = ACQUIRE(process->threads); thread; thread = thread->next)
            if (LOAD(thread->budget.thinned))
                tell(thread, &overdue);
    }
    return (int64_t)scaled(due - now.ticks, gap_ns, gap) + 1;
}

void heartbeat_answer(struct thread *thread) {
    uint64_t heartbeat = __atomic_exchange_n(&thread->budget.heartbeat, 0, __ATOMIC_SEQ_CST);
    uint64_t now = recorder_ticks();
    budget_note_reading(thread, now);
    heartbeat = heartbeat == HEARTBEAT_COMING ? now : MIN(heartbeat, now);
    for (struct node *node = thread_node(thread); node != thread->root;
         node = node_at(node->entry.parent)) {
        struct estimate *estimate = estimate_of(node);
        if (node->stamp < STAMP_UNTIMED)
            heartbeat = MAX(heartbeat, (uint64_t)~node->stamp);
        if (!estimate->weight || estimate->call.found)
            continue;
        estimate->call.found = heartbeat;
        if (node->stamp == STAMP_UNTIMED) {
            estimate->call.weight = 0;
            node->stamp = (int64_t)~heartbeat;
        }
    }
}
