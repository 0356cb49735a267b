/* A thread's nodes share the budget by one rule: each has a call timed about every `spacing` ticks,
 * or all of its calls if they come more slowly. The thread moves `spacing` until the sum fits. */
#include "recorder/budget/budget.h"

#include "base/random.h"
#include "recorder/budget/calibration.h"
#include "recorder/process/process.h"
#include "store/write/estimator.h"

enum {
    /* What timing a call costs, in clock readings. A drawn call runs cold code. */
    COST_PLAIN = 3,
    COST_DRAWN = 8,
    /* Past this weight, timing costs a small part of counting, and more would only add error. */
    HEAVIEST = 256,
    LEAST_CALLS = 1024,  /* Before a node is thinned. */
    LEAST_DRAWN = 256,   /* A node's weight is at most its calls over this. */
    SLOW_SHARE = 8,      /* Timing that costs a node under this part of its budget is left alone. */
    THREAD_REVIEW = 256, /* Timed calls between choices of the spacing, at least. */
    FIRST_CREDIT = 4096, /* In timed calls, so that a short run stays exact. */
    CALIBRATE_EVERY = 16, /* Timed calls. */
    WIDEST_SPACING = 1 << 16,
};

/* In fine ticks. */
static uint64_t reading_cost(void) {
    return process->store.header->pair_cost / 2;
}

/* The ticks in which the budget allows one drawn call. */
static uint64_t least_spacing(void) {
    return COST_DRAWN * reading_cost() * 1000000 / FINE_TICKS / (uint64_t)recorder.settings.budget;
}

static struct estimator_scale current_scale(const struct thread *thread) {
    return (struct estimator_scale){thread->budget.added, LOAD(process->heartbeat_ticks)};
}

static void open_account(struct thread *thread, uint64_t now) {
    struct thread_budget *budget = &thread->budget;
    budget->random = hash_word(now) + hash_word(hash_word(thread->record->id));
    budget->spacing = MAX(least_spacing(), 1);
    budget->credit = (int64_t)(reading_cost() * FIRST_CREDIT * COST_PLAIN / FINE_TICKS);
    budget->reviewed = process->store.header->first.ticks;
}

static void review_thread(struct thread_budget *budget, uint64_t now) {
    uint64_t elapsed = now > budget->reviewed ? now - budget->reviewed : 0;
    uint64_t allowed =
        (uint64_t)((__uint128_t)elapsed * (uint64_t)recorder.settings.budget / 1000000);
    uint64_t spent = budget->readings * reading_cost() / FINE_TICKS;
    budget->credit = MAX(budget->credit + (int64_t)allowed - (int64_t)spent, -(int64_t)spent);
    /* Half way to the spacing that would have fitted. While there is credit, it need not grow. */
    uint64_t sixteenths = MIN(16 * spent / MAX(allowed, 1), budget->credit < 0 ? 48U : 16U);
    uint64_t least = MAX(least_spacing(), 1);
    budget->spacing =
        MIN(MAX(budget->spacing * (16 + sixteenths) / 32, least), least * WIDEST_SPACING);
    budget->reviewed = now;
    budget->readings = budget->timed = 0;
}

static void charge(struct thread *thread, uint64_t calls, uint64_t weight, uint64_t now) {
    struct thread_budget *budget = &thread->budget;
    if (!budget->spacing)
        open_account(thread, now);
    if (weight < HEAVIEST)
        budget->readings += calls * (weight ? COST_DRAWN : COST_PLAIN);
    if (budget->timed % CALIBRATE_EVERY == 0 || calls > 1)
        calibrate(budget);
    budget->timed += calls;
    /* Long enough for every node to have followed the last change. */
    if (budget->timed >= MAX(THREAD_REVIEW, NODE_REVIEW * (uint64_t)budget->thinned))
        review_thread(budget, now);
}

static void start_window(struct node *node, uint64_t now) {
    struct estimate *estimate = estimate_of(node);
    estimate->reviewed = now;
    estimate->reviewed_calls = node->calls;
    estimate->reviewed_timed = estimate->timed;
}

/* Some calls have to be timed for another feature's sake. */
static bool may_thin(const struct node *node) {
    return node->kind == NODE_REGION && !node->watched && !node->slow_ns &&
           node->depth < recorder.settings.max_depth;
}

static uint32_t choose_weight(const struct thread *thread, struct node *node, uint64_t now) {
    const struct estimate *estimate = estimate_of(node);
    if (node->calls < LEAST_CALLS || now <= estimate->reviewed || !may_thin(node))
        return 1;
    uint64_t calls = MIN(node->calls - estimate->reviewed_calls, UINT16_MAX);
    uint64_t weight = calls * thread->budget.spacing / (now - estimate->reviewed);
    uint64_t mean = estimate->weight ? (uint64_t)MAX(estimate->guess, 0) / FINE_TICKS
                                     : node->total / node->calls;
    weight = MIN(weight, SLOW_SHARE * least_spacing() / MAX(mean, 1));
    return (uint32_t)MAX(MIN(weight, MIN(node->calls / LEAST_DRAWN, HEAVIEST)), 1);
}

/* A node that has slowed down does not wait for its full number of timed calls. */
static bool is_due_for_review(const struct thread *thread, const struct estimate *estimate,
                              uint64_t now) {
    return estimate->timed - estimate->reviewed_timed >= NODE_REVIEW ||
           (estimate->weight > 1 &&
            now - estimate->reviewed > thread->budget.spacing * 4 * NODE_REVIEW);
}

static void finish_thinned(struct thread *thread, struct node *node, uint64_t now,
                           uint64_t duration) {
    struct estimate *estimate = estimate_of(node);
    struct estimator_scale scale = current_scale(thread);
    uint64_t found = estimate->call.found;
    uint64_t since_heartbeat = found && now > found ? now - found : 0;
    estimator_add((struct budgeted_node *)node, &scale, duration, since_heartbeat);
    uint32_t weight = (uint32_t)estimate->weight;
    bool turned_slow =
        weight > 1 && since_heartbeat && since_heartbeat > estimator_reach(&scale, weight);
    if (turned_slow || is_due_for_review(thread, estimate, now)) {
        weight = turned_slow ? 1 : choose_weight(thread, node, now);
        start_window(node, now);
    }
    estimator_draw((struct budgeted_node *)node, weight, &thread->budget.random);
    budget_note_reading(thread, now);
}

void budget_finish_skipped(struct thread *thread, struct node *node, uint64_t now) {
    bool was_found = node->stamp != STAMP_UNTIMED;
    node->stamp = 0;
    node->calls++;
    if (was_found)
        finish_thinned(thread, node, now, 0);
}

void budget_finish_timed(struct thread *thread, struct node *node, uint64_t now,
                         uint64_t duration) {
    struct estimate *estimate = estimate_of(node);
    uint64_t calls = estimate->weight ? 1 : node->calls - estimate->timed;
    estimate->timed += calls;
    charge(thread, calls, estimate->weight, now);
    if (estimate->weight) {
        finish_thinned(thread, node, now, duration);
        return;
    }
    if (!is_due_for_review(thread, estimate, now))
        return;
    uint32_t weight = thread->budget.credit < 0 ? choose_weight(thread, node, now) : 1;
    if (weight > 1) {
        struct estimator_scale scale = current_scale(thread);
        estimator_start((struct budgeted_node *)node, &scale);
        estimator_draw((struct budgeted_node *)node, weight, &thread->budget.random);
        STORE(thread->budget.thinned, thread->budget.thinned + 1);
    }
    start_window(node, now);
}

void budget_abandon(struct node *node) {
    estimate_of(node)->call = (struct drawn_call){estimate_of(node)->weight, 0};
}
