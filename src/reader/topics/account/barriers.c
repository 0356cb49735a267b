/* Finds the threads that others waited for at OpenMP's barriers, construct by construct. */
#include "base/text.h"
#include "reader/topics/account/work.h"

#include <stdlib.h>

#define LEAST_CAUSED_NS 5e6

void barriers_add(struct work *work, const struct table *tree, struct team_time time) {
    time.construct = time.row;
    while (time.construct && !patterns_match("omp parallel *", table_label(tree, time.construct)))
        time.construct = tree->rows.items[time.construct].parent;
    if (time.construct)
        *ARRAY_PUSH(tree->schema->arena, work->team_times) = time;
}

/* Thread ids rise from the process's own, and then start again. */
static int by_thread(const void *left, const void *right, void *pid) {
    const struct team_time *a = left;
    const struct team_time *b = right;
    uint32_t first = *(uint32_t *)pid;
    return a->construct != b->construct ? COMPARE(a->construct, b->construct)
           : a->tid != b->tid ? COMPARE((uint32_t)a->tid - first, (uint32_t)b->tid - first)
                              : COMPARE(a->row, b->row);
}

struct team {
    const struct team_time *first;
    const struct team_time *end;
    ARRAY(struct attendee) threads;
    struct map by_row;
    row_times rows; /* With the work of all the threads. */
};

static void survey(struct arena *arena, struct team *team) {
    ARRAY_RESERVE(arena, team->rows, 1);
    for (const struct team_time *time = team->first; time < team->end; time++) {
        if (time == team->first || time->tid != time[-1].tid)
            *ARRAY_PUSH(arena, team->threads) = (struct attendee){.can_be_last = true};
        team->threads.items[team->threads.count - 1].wait_ns += time->wait_ns;
        if (map_get(&team->by_row, time->row) == NONE) {
            map_put(arena, &team->by_row, time->row, (uint32_t)team->rows.count);
            *ARRAY_PUSH(arena, team->rows) = (struct row_time){.row = time->row};
        }
        team->rows.items[map_get(&team->by_row, time->row)].ns += time->work_ns;
    }
}

static void blame_team(struct work *work, const struct table *tree, uint32_t rank,
                       struct team *team) {
    struct arena *arena = tree->schema->arena;
    survey(arena, team);
    blame_attendees(team->threads.items, team->threads.count);
    double others = (double)team->threads.count - 1;
    const struct team_time *time = team->first;
    FOR_EACH (thread, team->threads) {
        ARRAY(struct work_done) done = {0};
        for (int32_t tid = time->tid; time < team->end && time->tid == tid; time++) {
            if (!done.count || done.items[done.count - 1].row != time->row)
                *ARRAY_PUSH(arena, done) = (struct work_done){.row = time->row};
            done.items[done.count - 1].ns += time->work_ns;
        }
        FOR_EACH (own, done)
            own->others_ns =
                (team->rows.items[map_get(&team->by_row, own->row)].ns - own->ns) / MAX(others, 1);
        row_times found = {0};
        if (thread->caused_ns >= LEAST_CAUSED_NS)
            found = blame_paths(tree, done.items, done.count, thread->caused_ns / others,
                                thread->caused_ns);
        FOR_EACH (cause, found)
            *ARRAY_PUSH(arena, work->barrier_causes) = (struct barrier_cause){
                rank, (uint32_t)(thread - team->threads.items), (uint32_t)team->threads.count,
                cause->row ? cause->row : team->first->construct, cause->ns};
        arena_free(found.items);
        arena_free(done.items);
    }
    arena_free(team->threads.items);
    arena_free(team->rows.items);
    map_free(&team->by_row);
}

void barriers_blame(struct work *work, const struct table *tree, uint32_t rank, int32_t pid) {
    struct team_time *times = work->team_times.items;
    size_t count = work->team_times.count;
    if (count)
        qsort_r(times, count, sizeof *times, by_thread, &pid);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && times[end].construct == times[first].construct)
            end++;
        blame_team(work, tree, rank, &(struct team){times + first, .end = times + end});
    }
    work->team_times.count = 0;
}
