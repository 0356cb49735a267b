/* Finds threads that wait for each other's mutexes, or for one whose holder does not come back. */
#include "reader/profile/absent.h"
#include "reader/table/names.h"
#include "reader/topics/now/now.h"

enum {
    MOST_STEPS = 4,
    LONGEST_PATH = 3,
    WIDEST_NAME = 60,
};

struct graph {
    struct arena *arena;
    const struct table *stacks;
    thread_list threads;
    struct map by_tid;
};

static bool is_stuck(const struct thread_now *thread) {
    return thread->waited_ns >= HANG_NS && thread->waited_ns / HANG_FACTOR >= thread->longest_ns;
}

static const struct thread_now *holder_of(const struct graph *graph,
                                          const struct thread_now *thread) {
    uint32_t index = thread->waited_ns ? map_get(&graph->by_tid, (uint32_t)thread->holder) : NONE;
    return index == NONE ? NULL : &graph->threads.items[index];
}

/* A thread of the cycle that the waits from `start` lead into, or NULL. */
static const struct thread_now *cycle_after(const struct graph *graph,
                                            const struct thread_now *start) {
    for (size_t i = 0; start && i < graph->threads.count; i++)
        start = holder_of(graph, start);
    return start;
}

static const char *chain_from(const struct graph *graph, const struct thread_now *start) {
    struct arena *arena = graph->arena;
    const char *text = arena_format(arena, "thread %d", start->tid);
    const struct thread_now *at = start;
    for (int step = 0; holder_of(graph, at) && (!step || at != start); step++) {
        if (step == MOST_STEPS)
            return arena_format(arena, "%s, and so on", text);
        const struct thread_stack *stack = table_record(graph->stacks, at->row);
        text = arena_format(
            arena, "%s%s in %s for %sthread %d%s", text, step ? ", which waits" : " waits",
            path_joined(arena, stack->path, LONGEST_PATH, WIDEST_NAME),
            at->joins ? "" : "a mutex held by ", at->holder, at->joins ? " to end" : "");
        at = holder_of(graph, at);
    }
    return at == start
               ? text
               : arena_format(arena, "%s, which is %s", text, stack_shown(graph->stacks, at->row));
}

void deadlock_add_process(struct report *report, struct now *now, const struct loaded *loaded,
                          thread_list threads) {
    struct graph graph = {report->arena, now->stacks, .threads = threads};
    FOR_EACH (thread, threads)
        map_put(graph.arena, &graph.by_tid, (uint32_t)thread->tid,
                (uint32_t)(thread - threads.items));
    /* A long join is how most programs wait for their work. */
    const struct thread_now *start = NULL;
    FOR_EACH (thread, threads)
        if (is_stuck(thread) && !thread->joins && holder_of(&graph, thread) &&
            (!start || thread->waited_ns > start->waited_ns))
            start = thread;
    uint32_t rank = loaded->source->rank;
    if (start)
        ranges_add(graph.arena, &now->deadlocked, rank, rank);
    if (start && start->waited_ns > now->deadlock_ns) {
        const struct thread_now *cycle = cycle_after(&graph, start);
        now->deadlock =
            arena_format(graph.arena, "%s for %s: %s", cycle ? "been deadlocked" : "been stuck",
                         duration_shown(graph.arena, start->waited_ns),
                         chain_from(&graph, cycle ? cycle : start));
        now->deadlock_ns = start->waited_ns;
        now->deadlock_rank = rank;
        now->deadlock_row = (cycle ? cycle : start)->row;
    }
    map_free(&graph.by_tid);
}

void deadlock_find(struct report *report, const struct now *now) {
    struct arena *arena = report->arena;
    const struct thread_stack *stack = table_record(now->stacks, now->deadlock_row);
    bool has_ranks = report->profile->ranks > 1;
    if (now->deadlock)
        report_find(
            report,
            (struct finding){"hang", (double)now->deadlock_ns,
                             .ranks = ranges_list(arena, &now->deadlocked), PRECEDENCE_HANG,
                             stack->path},
            "Threads%s have %s%s",
            has_ranks ? arena_format(arena, " of rank %u", now->deadlock_rank) : "", now->deadlock,
            ranges_single(&now->deadlocked) ? ""
                                            : arena_format(arena, ". Threads are stuck in %s",
                                                           ranges_text(arena, &now->deadlocked)));
}
