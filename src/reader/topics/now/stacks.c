/* Each live thread's latest stack: the recorder's last sample, or the wait that the watcher saw. */
#include "base/hash.h"
#include "reader/profile/absent.h"
#include "reader/table/names.h"
#include "reader/topics/account/frames.h"
#include "reader/topics/account/lives.h"
#include "reader/topics/now/now.h"
#include "reader/topics/samples/samples.h"
#include "store/optional.h"

#include <string.h>

#define STALE_NS 5e9 /* The watcher and the sampler come more often than this. */

enum {
    LONGEST_PATH = 4,
    WIDEST_NAME = 60,
};

struct tracing {
    struct report *report;
    struct now *now;
    struct lives lives;
    uint32_t *places[WRITERS];
    struct stack stack;
    ARRAY(struct open_call) calls;
    thread_list threads;
};

/* Its texts are the profile's own, so equal ones are at one address. */
struct sight {
    const char *state;
    int64_t for_ns;
    text_list path;
    text_list lines;
    const char *detail;
};

const char *stack_shown(const struct table *stacks, uint32_t row) {
    struct arena *arena = stacks->schema->arena;
    const struct thread_stack *stack = table_record(stacks, row);
    bool is_in_mpi = strcmp(stack->state, "in MPI") == 0;
    if (!stack->path.count)
        return stack->state;
    return arena_format(arena, "%s%sin %s", is_in_mpi ? "" : stack->state, is_in_mpi ? "" : " ",
                        path_joined(arena, stack->path, LONGEST_PATH, WIDEST_NAME));
}

static const char *kept(struct profile *profile, char *text) {
    uint32_t index = texts_add(profile->arena, &profile->names, text);
    arena_free(text);
    return profile->names.items[index];
}

static void add_frame(struct tracing *t, struct sight *sight, const char *name, uint32_t place) {
    struct profile *profile = t->report->profile;
    const struct symbols *symbols = t->now->frames->symbols;
    const struct code_place *own = place == NONE ? NULL : &symbols->places.items[place];
    *ARRAY_PUSH(profile->arena, sight->path) = name;
    *ARRAY_PUSH(profile->arena, sight->lines) =
        own && own->file != NONE
            ? kept(profile, arena_format(profile->arena, "%s:%u",
                                         basename(symbols->files.items[own->file]), own->line))
            : "";
}

/* A running function has no line, as that would keep equal stacks apart. */
static void add_frames(struct tracing *t, struct sight *sight, bool is_running, bool is_in_mpi) {
    const struct stack *stack = &t->stack;
    const struct texts *names = &t->report->profile->names;
    size_t end = is_in_mpi && !t->report->query.internals ? stack_start_of_mpi(stack, true)
                                                          : stack->frames.count;
    if (stack->is_partial)
        add_frame(t, sight, "(partial stack)", NONE);
    for (size_t i = 0; i < end; i++) {
        const struct stack_frame *frame = &stack->frames.items[i];
        bool has_line = frame->library != NONE && frame->role != ROLE_LIBC &&
                        (!is_running || i + 1 < stack->frames.count) &&
                        frame->role != ROLE_INTERPRETER;
        if (t->report->query.internals || !frame->is_hidden)
            add_frame(t, sight, names->items[frame->shown], has_line ? frame->place : NONE);
    }
}

static const char *blocked_state(enum wait_kind kind) {
    static const char *const states[WAIT_KINDS] = {[WAIT_FILE] = "blocked on a file",
                                                   [WAIT_PAGE] = "blocked on a page from disk",
                                                   [WAIT_STREAM] =
                                                       "blocked on a pipe, socket or terminal",
                                                   [WAIT_POLL] = "blocked on I/O",
                                                   [WAIT_MUTEX] = "blocked on a lock",
                                                   [WAIT_CONDITION] = "blocked on a condition",
                                                   [WAIT_JOIN] = "blocked on a join",
                                                   [WAIT_SLEEP] = "blocked, sleeping",
                                                   [WAIT_CHILD] = "blocked, waiting for a child",
                                                   [WAIT_SIGNAL] = "blocked, waiting for a signal",
                                                   [WAIT_STOPPED] = "stopped",
                                                   [WAIT_GIL] = "blocked on the GIL"};
    return states[kind] ? states[kind] : "blocked";
}

static void describe_wait(struct tracing *t, struct sight *sight, struct thread_now *thread,
                          const struct latest_stack *latest, const struct image_frame *frame) {
    struct arena *arena = t->report->arena;
    const struct image *image = t->lives.files[latest->writer]->image;
    enum wait_kind kind = wait_kind_of(frame);
    sight->state = blocked_state(kind);
    sight->for_ns = MAX(capped_difference(latest->seen_ns, latest->since_ns), 0);
    uint32_t name = map_get(&image->name_ids, frame->address >> 32);
    if ((kind == WAIT_FILE || kind == WAIT_STREAM) && name != NONE)
        sight->detail = name_safe(arena, image->names.items[name].text);
    if ((kind != WAIT_MUTEX && kind != WAIT_JOIN) || !latest->holder)
        return;
    sight->detail = arena_format(
        arena, "%s %d", kind == WAIT_JOIN ? "for thread" : "held by thread", latest->holder);
    thread->waited_ns = sight->for_ns;
    thread->longest_ns = latest->longest_ns;
    thread->holder = latest->holder;
    thread->joins = kind == WAIT_JOIN;
}

static bool is_in_openmp(const struct stack *stack) {
    for (size_t i = stack->frames.count; i-- > stack->start;)
        if (stack->frames.items[i].role != ROLE_LIBC)
            return stack->frames.items[i].role == ROLE_OPENMP;
    return false;
}

static struct sight sight_of(struct tracing *t, struct thread_now *thread,
                             const struct latest_stack *latest, const struct open_call *call) {
    struct sight sight = {"not seen", .for_ns = ABSENT};
    const struct image *image = latest->entry ? t->lives.files[latest->writer]->image : NULL;
    uint32_t index = image ? map_get(&image->frame_ids, latest->entry) : NONE;
    double age_ns = image ? lives_last_moment(&t->lives) - (double)latest->seen_ns : 0;
    if (index != NONE && (!call || age_ns < (double)call->ns)) {
        const struct image_frame *frame = &image->frames.items[index];
        bool is_blocked = frame->module == STACK_BLOCKED;
        stack_trace(t->now->frames, image, t->places[latest->writer], index, &t->stack);
        add_frames(t, &sight, !is_blocked, call);
        sight.state = "computing";
        if (age_ns > STALE_NS)
            sight.state = "last seen";
        else if (is_in_openmp(&t->stack))
            sight.state = "waiting in OpenMP";
        else if (is_blocked && !call)
            describe_wait(t, &sight, thread, latest, frame);
    }
    if (!call || !t->lives.files[OF_RECORDER])
        return sight;
    const struct image *own = t->lives.files[OF_RECORDER]->image;
    uint32_t module = map_get(&own->module_ids, call->site.module);
    if (!sight.path.count && module != NONE) {
        struct symbols *symbols = t->now->frames->symbols;
        uint32_t place = symbols_find(symbols, own, module, call->site.address);
        add_frame(t, &sight, t->report->profile->names.items[symbols->places.items[place].function],
                  place);
    }
    if (!t->report->query.internals || sight.path.count <= 1)
        add_frame(t, &sight, call->name, NONE);
    sight.state = "in MPI";
    sight.for_ns = call->ns;
    sight.detail = call_shown(t->report->arena, call, 0);
    return sight;
}

static uint32_t row_of(struct tracing *t, struct sight *sight, uint32_t rank, bool is_idle) {
    struct arena *arena = t->report->arena;
    struct table *table = t->now->stacks;
    uint64_t key = hash_word((uintptr_t)sight->state);
    for (size_t i = 0; i < sight->path.count; i++)
        key = hash_word(hash_word(key ^ (uintptr_t)sight->path.items[i]) ^
                        (uintptr_t)sight->lines.items[i]);
    uint32_t row = map_get(&t->now->rows_by_key, key);
    if (row == NONE) {
        row = table_add(table, 0, NONE,
                        &(struct thread_stack){sight->state, .for_ns = sight->for_ns, sight->path,
                                               sight->lines, sight->detail});
        map_put(arena, &t->now->rows_by_key, key, row);
    } else {
        arena_free(sight->path.items);
        arena_free(sight->lines.items);
        arena_free((void *)sight->detail);
    }
    struct thread_stack *stack = table_record(table, row);
    stack->threads++;
    stack->working += !is_idle;
    stack->for_ns = MIN(stack->for_ns, sight->for_ns);
    ranges_add(arena, &stack->rank_list, rank, rank);
    ((struct thread_stack *)table->records)->threads++;
    return row;
}

static void add_thread(struct tracing *t, const struct loaded *loaded,
                       const struct thread_life *life) {
    const struct open_call *call = NULL;
    FOR_EACH (own, t->calls)
        call = own->tid == life->tid ? own : call;
    struct thread_now thread = {
        life->tid, .is_main = life->tid == loaded->image->header.identity.pid, life->is_idle};
    memcpy(thread.name, life->name, sizeof thread.name);
    struct sight sight = sight_of(t, &thread, &life->latest, call);
    thread.row = row_of(t, &sight, loaded->source->rank, life->is_idle);
    *ARRAY_PUSH(t->report->arena, t->threads) = thread;
}

static void trace_threads(struct tracing *t, struct loaded *loaded) {
    struct arena *arena = t->report->arena;
    if (!t->now->frames) {
        t->now->frames = arena_alloc(arena, 1, sizeof *t->now->frames);
        t->now->frames->symbols = samples_symbols(t->report);
    }
    for (size_t writer = 0; writer < WRITERS; writer++)
        if (t->lives.files[writer])
            t->places[writer] =
                arena_alloc(arena, t->lives.files[writer]->image->frames.count, sizeof(uint32_t));
    FOR_EACH (life, t->lives.threads)
        if (life->is_alive && !life->is_takts)
            add_thread(t, loaded, life);
    /* Without samples, only MPI's calls say where a thread is. */
    for (size_t i = 0; !t->lives.threads.count && i < t->calls.count; i++)
        add_thread(t, loaded, &(struct thread_life){.tid = t->calls.items[i].tid});
    for (size_t writer = 0; writer < WRITERS; writer++)
        arena_free(t->places[writer]);
    arena_free(t->stack.frames.items);
}

thread_list stacks_add_process(struct report *report, struct now *now, struct loaded *loaded) {
    struct profile *profile = report->profile;
    const struct source *source = loaded->source;
    struct tracing t = {report, .now = now};
    if (loaded->fate == FATE_ENDED && !(source->is_watchers && identity_alive(&source->identity)))
        return t.threads;
    FOR_EACH (optional, loaded->image->optionals) {
        struct open_call call = optional->type == RECORD_MPI_THREAD
                                    ? open_call_of(profile, loaded, optional)
                                    : (struct open_call){0};
        if (call.ns)
            *ARRAY_PUSH(report->arena, t.calls) = call;
    }
    struct loaded *partner = source->partner ? profile_load(profile, source->partner) : NULL;
    t.lives.files[OF_WATCHER] = partner;
    t.lives.files[source->is_watchers ? OF_WATCHER : OF_RECORDER] = loaded;
    lives_read(report->arena, &t.lives);
    if (t.lives.threads.count || t.calls.count)
        trace_threads(&t, loaded);
    lives_free(&t.lives);
    arena_free(t.calls.items);
    if (partner)
        profile_unload(partner);
    return t.threads;
}
