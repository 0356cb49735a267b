/* An arrow's ends may lie in any two processes, so traces that have arrows are read more than once:
 * to align the machines' clocks, to match the ends that are selected, and for the visitor. */
#include "reader/timeline/align.h"
#include "reader/timeline/decode.h"

#include "base/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* Past this many, only the arrows whose ids have more low zero bits are kept, with both ends. */
enum {
    MOST_TIPS = 4 << 20
};

struct tip {
    uint64_t arrow;
    int64_t time_ns;
    uint32_t process;
    int32_t tid;
    bool ends;
    bool passed; /* To the visitor. */
};

struct matching {
    struct arena *arena;
    ARRAY(struct tip) tips; /* Once sorted, an arrow's start stands before its ends. */
    uint64_t thinning;      /* Ids with any of these bits are left out. */
    uint64_t backwards;
    const struct visitor *visitor;
};

void timeline_require(const struct profile *profile) {
    if (!profile->traced)
        arena_fail(profile->arena, ENOENT,
                   "'%s' has no trace: record one with 'takt run --trace -- COMMAND', or with "
                   "TAKT_TRACE=1 beside TAKT_OUTPUT",
                   arena_quote(profile->arena, profile->folder));
}

static bool is_arrow(const struct event *event) {
    return event->kind == EVENT_ARROW_START || event->kind == EVENT_ARROW_END;
}

static struct tip tip_of(const struct event *event) {
    return (struct tip){hash_word(event->arrow), event->time_ns, event->track->process,
                        event->track->tid, .ends = event->kind == EVENT_ARROW_END};
}

static void collect(void *data, const struct event *event) {
    struct matching *matching = data;
    if (!is_arrow(event))
        return;
    while (matching->tips.count == MOST_TIPS && matching->thinning != UINT64_MAX) {
        matching->thinning = matching->thinning << 1 | 1;
        size_t kept = 0;
        FOR_EACH (tip, matching->tips)
            if (!(tip->arrow & matching->thinning))
                matching->tips.items[kept++] = *tip;
        matching->tips.count = kept;
    }
    struct tip tip = tip_of(event);
    if (!(tip.arrow & matching->thinning) && matching->tips.count < MOST_TIPS)
        *ARRAY_PUSH(matching->arena, matching->tips) = tip;
}

static int by_arrow(const void *left, const void *right) {
    const struct tip *a = left;
    const struct tip *b = right;
    int order = a->arrow != b->arrow ? COMPARE(a->arrow, b->arrow) : COMPARE(a->ends, b->ends);
    order = order ? order : COMPARE(a->time_ns, b->time_ns);
    order = order ? order : COMPARE(a->process, b->process);
    return order ? order : COMPARE(a->tid, b->tid);
}

/* Leaves each arrow that has both a start and an end, with one start and no end twice. */
static void match(struct matching *matching, struct profile *profile, const struct clocks *clocks,
                  const struct selection *selection) {
    matching->tips.count = matching->thinning = matching->backwards = 0;
    decode_traces(profile, clocks, selection, &(struct visitor){collect, .data = matching}, true);
    struct tip *tips = matching->tips.items;
    if (!matching->tips.count)
        return;
    qsort(tips, matching->tips.count, sizeof *tips, by_arrow);
    size_t kept = 0;
    struct tip start = {.ends = true};
    for (size_t i = 0; i < matching->tips.count; i++) {
        struct tip tip = tips[i];
        if (!tip.ends)
            start = tip;
        if (!tip.ends || start.ends || start.arrow != tip.arrow ||
            (kept && by_arrow(&tips[kept - 1], &tip) == 0))
            continue;
        if (!kept || tips[kept - 1].arrow != tip.arrow)
            tips[kept++] = start;
        tips[kept++] = tip;
        matching->backwards += tip.time_ns < start.time_ns && tip.process != start.process;
    }
    matching->tips.count = kept;
}

static void align(struct matching *matching, struct profile *profile, struct clocks *clocks) {
    int64_t start_ns = MAX(clocks_start(clocks), 0);
    clocks_start_at(clocks, start_ns);
    match(matching, profile, clocks, &(struct selection){0});
    ARRAY(struct crossing) crossings = {0};
    const struct tip *start = matching->tips.items;
    FOR_EACH (tip, matching->tips) {
        start = tip->ends ? start : tip;
        struct crossing crossing = {clocks->host_of[start->process - 1],
                                    clocks->host_of[tip->process - 1], (double)start->time_ns,
                                    (double)tip->time_ns};
        if (crossing.from != crossing.to && crossing.from != NONE && crossing.to != NONE)
            *ARRAY_PUSH(matching->arena, crossings) = crossing;
    }
    align_clocks(matching->arena, clocks, crossings.items, crossings.count);
    arena_free(crossings.items);
    clocks_start_at(clocks, start_ns);
}

/* Gives the visitor an arrow for each end, numbered by that end's place among the tips. */
static void pass_on(void *data, const struct event *event) {
    const struct matching *matching = data;
    const struct visitor *visitor = matching->visitor;
    if (!is_arrow(event)) {
        visitor->event(visitor->data, event);
        return;
    }
    const struct tip *tips = matching->tips.items;
    size_t count = matching->tips.count;
    struct tip wanted = tip_of(event);
    struct tip *found = count ? bsearch(&wanted, tips, count, sizeof *tips, by_arrow) : NULL;
    if (!found || found->passed)
        return;
    found->passed = true;
    struct event numbered = *event;
    for (size_t at = (size_t)(found - tips) + !wanted.ends; at < count && tips[at].ends; at++) {
        numbered.arrow = at;
        visitor->event(visitor->data, &numbered);
        if (wanted.ends)
            break;
    }
}

static void pass_progress(void *data, double share) {
    const struct visitor *visitor = ((const struct matching *)data)->visitor;
    if (visitor->progress)
        visitor->progress(visitor->data, share);
}

void timeline_walk(struct profile *profile, const struct selection *selection,
                   const struct visitor *visitor) {
    struct clocks clocks = clocks_read(profile);
    struct matching matching = {profile->arena, .visitor = visitor};
    if (clocks.has_arrows && clocks.hosts.count > 1 && !selection->unaligned)
        align(&matching, profile, &clocks);
    matching.tips.count = matching.thinning = matching.backwards = 0;
    if (clocks.has_arrows && visitor->arrows)
        match(&matching, profile, &clocks, selection);
    if (matching.thinning)
        PROFILE_WARN(profile,
                     "there are too many arrows, so only 1 in %" PRIu64
                     " is drawn; --from and --to choose a time to see them all in",
                     matching.thinning + 1);
    if (matching.backwards)
        PROFILE_WARN(profile,
                     "%" PRIu64 " messages seem to arrive before they were sent, as the "
                     "machines' clocks %s",
                     matching.backwards,
                     selection->unaligned ? "are not aligned" : "did not run at steady rates");
    if (profile->budget.untimed_calls)
        PROFILE_WARN(profile,
                     "%" PRIu64 " of %" PRIu64 " calls are missing from the trace, as the overhead "
                     "budget left them untimed; their time shows as their parents' own",
                     profile->budget.untimed_calls, profile->calls);
    struct visitor numbering = {pass_on, pass_progress, .data = &matching,
                                .samples = visitor->samples, visitor->messages};
    decode_traces(profile, &clocks, selection, clocks.has_arrows ? &numbering : visitor, false);
    arena_free(matching.tips.items);
    arena_free(clocks.hosts.items);
    arena_free(clocks.host_of);
}
