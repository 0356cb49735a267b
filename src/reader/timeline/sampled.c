#include "reader/timeline/sampled.h"

#include "reader/symbols/namesakes.h"
#include "store/history.h"
#include "store/optional.h"

#include <stdio.h>

struct tracing {
    struct sampled_walk *walk;
    uint32_t *places;
    struct stack stack;
    struct map by_tid;
    ARRAY(struct lane *) lanes;
};

static struct lane *lane_of(struct tracing *t, int32_t tid) {
    struct arena *arena = t->walk->profile->arena;
    uint32_t index = map_get(&t->by_tid, (uint32_t)tid);
    if (index < t->lanes.count)
        return t->lanes.items[index];
    map_put(arena, &t->by_tid, (uint32_t)tid, (uint32_t)t->lanes.count);
    struct lane *lane = *ARRAY_PUSH(arena, t->lanes) = arena_alloc(arena, 1, sizeof *lane);
    char name[32];
    snprintf(name, sizeof name, "samples of thread %d", tid);
    *lane = t->walk->model;
    t->walk->start_track(t->walk->data, lane);
    lane_name(lane, name, sizeof name);
    return lane;
}

static void end_calls(struct lane *lane, size_t kept) {
    while (lane->calls.count > kept)
        lane_end(lane, false);
}

/* A sample stands for the time before it. The gaps are random, so a short one is closed. */
static void add_sample(struct tracing *t, struct lane *lane, const struct logged_sample *sample) {
    const struct image *image = t->walk->loaded->image;
    uint32_t frame = map_get(&image->frame_ids, sample->entry);
    if (frame == NONE || image->frames.items[frame].stale)
        return;
    int64_t end_ns = clock_line_ns(t->walk->clock, sample->ticks);
    int64_t length_ns =
        whole_number((double)sample->weight * (double)MAX(image->header.sampling.period_ns, 0));
    int64_t begin_ns = capped_difference(end_ns, length_ns);
    if (!lane->calls.count || capped_difference(begin_ns, lane->time_ns) > length_ns) {
        end_calls(lane, 0);
        lane->time_ns = MAX(lane->time_ns, begin_ns);
    }
    stack_trace(&t->walk->frames, image, t->places, frame, &t->stack);
    size_t depth = 0;
    FOR_EACH (own, t->stack.frames) {
        if (own->is_hidden)
            continue;
        if (depth >= lane->calls.count || lane->calls.items[depth].name != own->shown) {
            end_calls(lane, depth);
            lane_begin(lane, NONE, own->shown, false);
        }
        depth++;
    }
    end_calls(lane, depth);
    lane->time_ns = MAX(lane->time_ns, end_ns);
}

void sampled_walk_process(struct sampled_walk *walk) {
    struct arena *arena = walk->profile->arena;
    const struct image *image = walk->loaded->image;
    struct tracing t = {walk, .places = arena_alloc(arena, image->frames.count, sizeof(uint32_t))};
    FOR_EACH (optional, image->optionals) {
        struct sample_log_record log;
        if (optional->type != RECORD_SAMPLE_LOG)
            continue;
        if (!walk->frames.symbols)
            walk->frames.symbols = symbols_open(walk->profile);
        optional_copy(image, optional, &log, sizeof log);
        for (size_t i = 0; i < MIN(log.count, COUNT_OF(log.samples)); i++)
            add_sample(&t, lane_of(&t, log.tid), &log.samples[i]);
    }
    FOR_EACH (lane, t.lanes) {
        end_calls(*lane, 0);
        lane_finish(*lane);
        arena_free((*lane)->calls.items);
        arena_free(*lane);
    }
    map_free(&t.by_tid);
    arena_free((void *)t.lanes.items);
    arena_free(t.stack.frames.items);
    arena_free(t.places);
}
