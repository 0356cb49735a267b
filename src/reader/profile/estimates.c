#include "reader/profile/estimates.h"

#include "base/libm.h"

#include <math.h>

/* What a begin and an end cost, as multiples of two clock readings. */
#define USUAL_COST 1.2
#define UNTIMED_COST 0.3
#define CHOSEN_COST 3.0 /* A timed call among untimed ones. */

/* A thread's latest clock reading is seldom older than this. */
#define STALEST_NS 10e6

static uint64_t reading_of(const struct image_node *node) {
    return (uint64_t)(node->stamp < 0 ? ~node->stamp : node->stamp);
}

static uint64_t ticks_so_far(const struct loaded *loaded, const struct image_node *node) {
    return node->stamp < 0 ? loaded->end_ticks - reading_of(node) : 0;
}

void error_bar_add(struct error_bar *to, const struct error_bar *from) {
    to->estimates += from->estimates;
    to->variance += from->variance;
    to->doubt_ns += from->doubt_ns;
}

int64_t error_bar_ns(const struct error_bar *error) {
    if (!error->estimates)
        return 0;
    double deviation = libm() ? libm()->sqrt(error->variance) : INFINITY;
    return MAX(whole_number(1.96 * deviation + error->doubt_ns), 1);
}

bool node_is_estimated(const struct image_node *node) {
    return node->untimed || node->open_untimed;
}

static void give_starts(struct loaded *loaded, const struct image_thread *thread) {
    struct image_node *nodes = loaded->image->nodes.items;
    uint64_t start = 0;
    for (uint32_t at = thread->last_node; at != NONE; at = nodes[at].previous)
        start = MAX(start, reading_of(&nodes[at]));
    if (!start)
        start = MIN(loaded->end_ticks, INT64_MAX);
    /* Inner calls come first, and none began before the call around it. */
    for (uint32_t at = thread->last_node; at != NONE; at = nodes[at].previous) {
        if (nodes[at].open_untimed)
            nodes[at].stamp = ~(int64_t)start;
        else if (nodes[at].stamp < 0 && nodes[at].kind != NODE_LINK)
            start = MIN(start, reading_of(&nodes[at]));
    }
}

static void cut_to_ancestors(struct arena *arena, struct loaded *loaded) {
    struct image *image = loaded->image;
    /* For each node, the most ticks that a region inside it can have. */
    uint64_t *limits = arena_alloc(arena, image->nodes.count, sizeof *limits);
    FOR_EACH (node, image->nodes) {
        uint64_t limit = node->kind == NODE_ROOT ? UINT64_MAX : limits[node->parent];
        uint64_t so_far = ticks_so_far(loaded, node);
        if (node_is_estimated(node))
            node->total = MIN(node->total, limit - MIN(so_far, limit));
        else if (node->kind != NODE_ROOT && node->kind != NODE_LINK)
            limit = node->total + MIN(so_far, INT64_MAX);
        limits[node - image->nodes.items] = limit;
    }
    arena_free(limits);
}

void estimates_settle(struct arena *arena, struct loaded *loaded) {
    bool any = false;
    FOR_EACH (node, loaded->image->nodes)
        any |= node_is_estimated(node);
    if (!any)
        return;
    FOR_EACH (thread, loaded->image->threads)
        give_starts(loaded, thread);
    cut_to_ancestors(arena, loaded);
}

static double pair_ns_of(const struct loaded *loaded) {
    return (double)loaded->image->header.pair_cost / FINE_TICKS * loaded->ns_per_tick;
}

struct error_bar node_error(const struct loaded *loaded, const struct image_node *node) {
    if (!node_is_estimated(node))
        return (struct error_bar){0};
    /* Nobody can say to within a clock reading how much of a call is the timing of it. */
    double doubt_ns = (double)node->untimed * pair_ns_of(loaded) / 2;
    /* An open call may have a start that only says when it was first seen. */
    if (node->stamp < 0)
        doubt_ns += MIN((double)ticks_so_far(loaded, node) * loaded->ns_per_tick, STALEST_NS);
    return (struct error_bar){1, node->variance * loaded->ns_per_tick * loaded->ns_per_tick,
                              doubt_ns};
}

double recording_cost_ns(uint64_t calls, uint64_t untimed, double pair_ns) {
    if (!untimed)
        return (double)calls * pair_ns * USUAL_COST;
    return ((double)untimed * UNTIMED_COST + (double)(calls - untimed) * CHOSEN_COST) * pair_ns;
}

void costs_add_thread(struct profile *profile, const struct loaded *loaded,
                      const struct image_thread *thread, int64_t elapsed_ns) {
    const struct image_node *nodes = loaded->image->nodes.items;
    double pair_ns = pair_ns_of(loaded);
    struct budget_account *budget = &profile->budget;
    uint64_t untimed_before = budget->untimed_calls;
    uint64_t calls = 0;
    for (uint32_t at = thread->last_node; at != NONE; at = nodes[at].previous) {
        if (nodes[at].kind == NODE_ROOT || nodes[at].kind == NODE_LINK)
            continue;
        calls += nodes[at].calls;
        budget->untimed_calls += nodes[at].untimed;
        budget->estimates += node_is_estimated(&nodes[at]);
        profile->cost_ns += recording_cost_ns(nodes[at].calls, nodes[at].untimed, pair_ns);
    }
    if (budget->untimed_calls > untimed_before) {
        budget->counting_ns += (double)calls * pair_ns * UNTIMED_COST;
        budget->threads_ns += (double)MAX(elapsed_ns, 0);
    }
    profile->calls += calls;
    profile->readings_ns += (double)calls * pair_ns;
}

double budget_counting_share(const struct budget_account *budget) {
    return budget->threads_ns > 0 ? MIN(100 * budget->counting_ns / budget->threads_ns, 100) : 0;
}

bool budget_exceeded(const struct budget_account *budget) {
    return budget->share && budget_counting_share(budget) > (double)budget->share / 1e4;
}
