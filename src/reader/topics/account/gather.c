/* Adds the time of each stack of a process to the account's tables. */
#include "reader/topics/account/launches.h"
#include "reader/topics/account/lives.h"
#include "reader/topics/account/paths.h"
#include "reader/topics/account/stakes.h"
#include "reader/topics/account/yields.h"
#include "reader/topics/samples/samples.h"

#include <string.h>

struct gathering {
    struct arena *arena;
    struct report *report;
    struct account *account;
    struct lives lives;
    uint32_t *places[WRITERS];
    struct file_history histories[WRITERS];
    struct stretch life;
    struct paths *paths;
    struct timed_wait *timed_waits;
    struct stack stack;
    struct stakes stakes;
};

/* A stack, by its last frame. */
struct leaf {
    size_t writer;
    uint32_t index;
    uint32_t node;
};

static const struct image_frame *frame_of(const struct gathering *g, struct leaf leaf) {
    return &g->lives.files[leaf.writer]->image->frames.items[leaf.index];
}

static void trace(struct gathering *g, struct leaf leaf) {
    stack_trace(g->account->frames, g->lives.files[leaf.writer]->image, g->places[leaf.writer],
                leaf.index, &g->stack);
}

static uint32_t name_of(const struct gathering *g, const char *text) {
    return texts_add(g->arena, &g->report->profile->names, text);
}

static const char *text_of(const struct gathering *g, uint32_t name) {
    return g->report->profile->names.items[name];
}

/* The name of what a blocked stack waits for, or NONE. */
static uint32_t awaited_by(const struct gathering *g, struct leaf leaf) {
    static const char *const names[WAIT_KINDS] = {
        [WAIT_PAGE] = "a page from disk",     [WAIT_POLL] = POLLED,
        [WAIT_CHILD] = "waiting for a child", [WAIT_SIGNAL] = "waiting for a signal",
        [WAIT_STOPPED] = "stopped",           [WAIT_GIL] = GIL};
    const struct image *image = g->lives.files[leaf.writer]->image;
    enum wait_kind kind = wait_kind_of(frame_of(g, leaf));
    uint32_t detail = (uint32_t)(frame_of(g, leaf)->address >> 32);
    if (kind == WAIT_FILE || kind == WAIT_STREAM) {
        uint32_t name = map_get(&image->name_ids, detail);
        return name == NONE ? NONE : name_of(g, image->names.items[name].text);
    }
    if (kind != WAIT_MUTEX && kind != WAIT_CONDITION && kind != WAIT_JOIN)
        return names[kind] ? name_of(g, names[kind]) : NONE;
    char name[32];
    snprintf(name, sizeof name, "%s #%03x",
             kind == WAIT_MUTEX  ? "lock"
             : kind == WAIT_JOIN ? "thread"
                                 : "condition",
             detail & 0xfff);
    return name_of(g, name);
}

/* The program's innermost frame, or NULL. */
static const struct stack_frame *caller_in(const struct stack *stack) {
    for (size_t i = stack->frames.count; i-- > stack->start;) {
        const struct stack_frame *frame = &stack->frames.items[i];
        if (frame->role == ROLE_OUTLINED ||
            (!frame->is_hidden && frame->role != ROLE_LIBC && frame->role != ROLE_OMP_LOCK))
            return frame;
    }
    return NULL;
}

static void add_to_waits(struct gathering *g, uint32_t awaited, enum thread_state state,
                         int64_t ns) {
    struct table *waits = g->account->waits;
    const struct stack_frame *caller = caller_in(&g->stack);
    struct awaited record = {ns, state_names[state].key};
    uint32_t row = table_add(waits, 0, awaited, &record);
    table_add(waits, row, caller ? caller->shown : name_of(g, NOT_SEEN), &record);
}

/* Time in a runtime goes to the library that the program called, and a wait to libc's caller. */
static void add_to_library(struct gathering *g, const struct path *path, bool is_blocked,
                           const struct states *time) {
    const struct stack *stack = &g->stack;
    const struct stack_frame *frame = NULL;
    for (size_t i = stack->frames.count; i-- > 0;) {
        const struct stack_frame *outer = &stack->frames.items[i];
        bool is_plumbing =
            outer->is_python || ((outer->role == ROLE_LIBC || outer->role == ROLE_WRAPPER) &&
                                 (is_blocked || path->state != THREAD_STATES));
        if (outer->role == ROLE_MPI_CALL || (!frame && (!is_plumbing || !i)))
            frame = outer;
    }
    bool is_known = frame && frame->library != NONE;
    struct library library = {*time,
                              is_known && frame->is_unnamed && !is_blocked &&
                                      path->state == THREAD_STATES
                                  ? time->total_ns
                                  : 0,
                              is_known ? text_of(g, frame->library_path) : NULL};
    table_add(g->account->libraries, 0, is_known ? frame->library : name_of(g, NOT_SEEN), &library);
}

/* A wait for a CPU is no work, since it can belong to the wait before. */
static void add_work(struct gathering *g, const struct thread_life *life, const struct path *path,
                     uint32_t row, const struct states *time) {
    struct work *work = &g->account->work;
    bool is_waiting = path->state == IN_OPENMP;
    double ns = (double)(time->total_ns - time->ns[IN_READY]);
    bool leads = life->is_main || path->is_parallel || is_busy(life, life->lived_ns);
    if (g->report->profile->ranks > 1 && leads && !is_waiting && path->state != IN_MPI)
        work_add(g->arena, work, g->stack.callers, (struct row_time){row, ns});
    if (path->is_parallel)
        barriers_add(work, g->account->tree,
                     (struct team_time){.tid = life->tid,
                                        row,
                                        is_waiting ? 0 : ns,
                                        is_waiting ? (double)time->total_ns : 0});
}

static enum thread_state blocked_state(const struct states *time) {
    enum thread_state state = IN_IO;
    while (state < IN_OTHER && !time->ns[state])
        state++;
    return state;
}

static void add_to_bins(struct gathering *g, struct leaf leaf, const struct path *path,
                        const struct states *time) {
    FOR_EACH (end, path->ends) {
        struct states part = states_scaled(time, end->weight);
        FOR_PIECES (piece, &g->histories[leaf.writer], leaf.index)
            bins_add(g->arena, &g->account->bins, end->row, &part, piece);
    }
}

static double share_of(const struct gathering *g, struct leaf leaf) {
    const struct query *query = &g->report->query;
    return query->is_stretch ? history_share(&g->histories[leaf.writer], leaf.index, query->stretch)
                             : 1;
}

static void add_time(struct gathering *g, struct leaf leaf, const struct path *path,
                     struct states time) {
    const struct image_frame *frame = frame_of(g, leaf);
    struct thread_life *life = lives_owner(&g->lives, leaf.writer, frame);
    double share = share_of(g, leaf);
    double cpu_ns = share * (double)capped_sum(time.ns[IN_USER], time.ns[IN_KERNEL]);
    if (path->state != THREAD_STATES) {
        struct states in_runtime = {0};
        states_add_one(&in_runtime, IN_READY, time.ns[IN_READY]);
        states_add_one(&in_runtime, path->state, time.total_ns - time.ns[IN_READY]);
        time = in_runtime;
    }
    if (g->account->bins.count)
        add_to_bins(g, leaf, path, &time);
    time = g->report->query.is_stretch ? states_scaled(&time, share) : time;
    states_add(&life->states, &time);
    bool is_blocked = frame->blocked_us && wait_kind_of(frame) != WAIT_CPU;
    life->waiting_for_work_ns +=
        path->state == IN_OPENMP && !is_blocked ? (double)time.total_ns : 0;
    add_to_library(g, path, is_blocked, &time);
    enum thread_state state = blocked_state(&time);
    uint32_t awaited = is_blocked && path->state == THREAD_STATES ? awaited_by(g, leaf) : NONE;
    if (awaited != NONE && state != IN_OTHER)
        add_to_waits(g, awaited, state, time.total_ns);
    FOR_EACH (end, path->ends) {
        struct states part = states_scaled(&time, end->weight);
        struct branch *branch = branch_at(g->account->tree, end->row);
        states_add(&branch->states, &part);
        branch->self_cpu_ns = capped_sum(branch->self_cpu_ns, whole_number(cpu_ns * end->weight));
        branch->self_samples = capped_sum(branch->self_samples,
                                          whole_number((double)frame->count * share * end->weight));
        if (awaited != NONE)
            main_wait_add(&branch->waits[state == IN_IO     ? MAIN_FILE
                                         : state == IN_LOCK ? MAIN_LOCK
                                                            : MAIN_OTHER],
                          (struct main_wait){part.total_ns, .name = text_of(g, awaited)});
        stakes_add(&g->stakes, life,
                   (struct stakes_site){&g->stack, path, wait_kind_of(frame), end->row}, &part);
        add_work(g, life, path, end->row, &part);
    }
}

static void survey(struct gathering *g, struct leaf leaf) {
    struct thread_life *life = lives_owner(&g->lives, leaf.writer, frame_of(g, leaf));
    bool is_main = life->is_main;
    const struct loaded *own = g->lives.files[OF_RECORDER];
    bool has_regions = leaf.node != NONE && own->image->nodes.items[leaf.node].kind != NODE_ROOT &&
                       g->report->profile->has_own_regions;
    if (is_main && !has_regions)
        return;
    trace(g, leaf);
    if (has_regions)
        paths_survey(g->paths, &g->stack, leaf.node);
    if (!is_main)
        stakes_survey(&g->stakes, life, &g->stack);
}

static void add_stacks(struct gathering *g) {
    const struct loaded *own = g->lives.files[OF_RECORDER];
    ARRAY(struct leaf) leaves = {0};
    for (size_t writer = 0; writer < WRITERS; writer++) {
        const struct image *image = g->lives.files[writer] ? g->lives.files[writer]->image : NULL;
        for (uint32_t i = 0; image && i < image->frames.count; i++) {
            const struct image_frame *frame = &image->frames.items[i];
            if ((frame->count || frame->blocked_us) &&
                !lives_owner(&g->lives, writer, frame)->is_idle &&
                share_of(g, (struct leaf){writer, .index = i}) > 0)
                *ARRAY_PUSH(g->arena, leaves) = (struct leaf){
                    writer, i,
                    own && frame->node_id ? image_find_node(own->image, frame->node_id) : NONE};
        }
    }
    FOR_EACH (leaf, leaves)
        survey(g, *leaf);
    for (int round = 0; round < PATHS_ROUNDS; round++) {
        size_t waiting = 0;
        FOR_EACH (leaf, leaves) {
            struct states time = lives_time_of(&g->lives, leaf->writer, frame_of(g, *leaf));
            yields_apply(g->timed_waits, lives_owner(&g->lives, leaf->writer, frame_of(g, *leaf)),
                         leaf->node, &time);
            if (!time.total_ns && frame_of(g, *leaf)->blocked_us)
                continue;
            trace(g, *leaf);
            const struct path *path =
                paths_place(g->paths, &g->stack, leaf->node, (double)time.total_ns, round);
            if (path)
                add_time(g, *leaf, path, time);
            else
                leaves.items[waiting++] = *leaf;
        }
        leaves.count = waiting;
        paths_place_origins(g->paths, round);
    }
    arena_free(leaves.items);
}

/* These come last, when the regions and the constructs have their rows. */
static void add_holders(struct gathering *g) {
    const struct image *image = g->lives.files[OF_RECORDER]->image;
    struct held *held = holders_read(g->arena, image);
    for (int round = 0; held && round < PATHS_ROUNDS; round++) {
        for (uint32_t i = 0; i < image->frames.count; i++) {
            if (!held[i].allocated_bytes)
                continue;
            trace(g, (struct leaf){OF_RECORDER, .index = i});
            holders_trim(&g->stack, &g->report->profile->names);
            const struct path *path =
                paths_place(g->paths, &g->stack, image->frames.items[i].node, 1, round);
            if (!path)
                continue;
            FOR_EACH (end, path->ends)
                held_add(&branch_at(g->account->tree, end->row)->held, &held[i], end->weight);
            held[i].allocated_bytes = 0;
        }
    }
    arena_free(held);
}

/* Work with no stack goes under its region, so this also finishes the paths. */
static void add_launches(struct gathering *g) {
    struct loaded *own = g->lives.files[OF_RECORDER];
    launch_list launches = launches_read(g->report->profile, own);
    for (int round = 0; round < PATHS_ROUNDS; round++) {
        FOR_EACH (launch, launches) {
            if (launch->frame == NONE || !launch->calls)
                continue;
            trace(g, (struct leaf){OF_RECORDER, .index = launch->frame});
            launches_trim(&g->stack);
            const struct path *path = paths_place(
                g->paths, &g->stack, own->image->frames.items[launch->frame].node, 1, round);
            if (!path)
                continue;
            FOR_EACH (end, path->ends)
                launches_place(g->account->tree, end->row, launch, end->weight);
            launch->calls = 0;
        }
    }
    paths_finish(g->paths);
    FOR_EACH (launch, launches) {
        uint32_t row = launch->node == NONE ? NONE : paths_row_of(g->paths, launch->node);
        if (launch->calls)
            launches_place(g->account->tree, row == NONE ? 0 : row, launch, 1);
    }
    arena_free(launches.items);
}

static void add_unsampled_waits(struct gathering *g) {
    struct loaded *own = g->lives.files[OF_RECORDER];
    for (uint32_t node = 0; g->timed_waits && node < own->image->nodes.count; node++) {
        const struct timed_wait *wait = &g->timed_waits[node];
        uint32_t row = paths_row_of(g->paths, node);
        struct library library = {0};
        states_add_one(&library.states, IN_READY, whole_number(wait->ready_ns));
        if (!wait->life || wait->sampled_ns > 0 || !library.states.total_ns)
            continue;
        row = g->report->query.is_stretch ? NONE : row;
        states_add(row == NONE ? &wait->life->unseen : &wait->life->states, &library.states);
        if (row == NONE)
            continue;
        states_add(&branch_at(g->account->tree, row)->states, &library.states);
        bins_add(g->arena, &g->account->bins, row, &library.states,
                 &(struct history_piece){g->life, .share = 1});
        table_add(g->account->libraries, 0, name_of(g, NOT_SEEN), &library);
        if (loaded_call_kind(own, &own->image->nodes.items[node]) == CALL_PLAIN)
            barriers_add(
                &g->account->work, g->account->tree,
                (struct team_time){.tid = wait->life->tid, row, .wait_ns = wait->ready_ns});
    }
}

/* `time` is of the whole of `life`, and becomes the part of it that is reported on. */
static void add_without_stack(struct report *report, struct account *account, const char *label,
                              struct states *time, struct stretch life) {
    if (time->total_ns <= 0)
        return;
    uint32_t name = texts_add(report->arena, &report->profile->names, label);
    uint32_t row = table_row(account->tree, 0, name);
    bins_add(report->arena, &account->bins, row, time, &(struct history_piece){life, .share = 1});
    if (report->query.is_stretch)
        *time = states_scaled(time, stretch_share(life, report->query.stretch));
    struct branch *branch = branch_at(account->tree, row);
    states_add(&branch->states, time);
    main_wait_add(&branch->waits[MAIN_OTHER],
                  (struct main_wait){time->ns[IN_OTHER], .name = "not seen"});
    table_add(account->libraries, 0, name, &(struct library){.states = *time});
    struct whole *whole = table_record(account->whole, 0);
    whole->not_seen_ns = capped_sum(whole->not_seen_ns, time->total_ns);
}

static const char *program_of(const struct gathering *g) {
    if (g->lives.files[OF_RECORDER])
        return g->lives.files[OF_RECORDER]->image->header.program;
    FOR_EACH (life, g->lives.threads)
        if (life->is_main)
            return life->name;
    return g->lives.threads.items->name;
}

static void add_threads(struct gathering *g, const struct loaded *loaded) {
    struct account *account = g->account;
    struct whole *whole = table_record(account->whole, 0);
    struct member process = {.rank = loaded->source->rank, loaded->image->header.identity.pid};
    FOR_EACH (life, g->lives.threads) {
        if (life->is_takts)
            continue;
        if (!life->is_idle) {
            add_without_stack(g->report, account, NOT_SEEN, &life->unseen, g->life);
            states_add(&life->states, &life->unseen);
        }
        if (g->report->query.is_stretch && !life->is_idle && !life->states.total_ns)
            continue;
        if (g->report->query.is_stretch)
            life->lived_ns = life->is_idle
                                 ? life->lived_ns * stretch_share(g->life, g->report->query.stretch)
                                 : (double)life->states.total_ns;
        struct member thread = {life->states,
                                process.rank,
                                process.pid,
                                life->tid,
                                life->threads,
                                life->is_idle,
                                whole_number(life->lived_ns)};
        table_add(account->threads, 0, name_of(g, *life->name ? life->name : program_of(g)),
                  &thread);
        states_add(&process.states, &life->states);
        *(life->is_idle ? &process.idle_threads : &process.threads) += life->threads;
    }
    whole->threads = capped_sum(whole->threads, process.threads);
    whole->idle_threads = capped_sum(whole->idle_threads, process.idle_threads);
    table_add(account->processes, 0, name_of(g, program_of(g)), &process);
    account->whole->present = true;
}

/* A process with no file of its own is in the shared totals, even if the watcher has seen it. So is
 * one whose first sample came only as it exited. */
static void count_brief(struct brief *brief, const struct lives *lives) {
    const struct loaded *own = lives->files[OF_RECORDER];
    const struct process_header *header = own ? &own->image->header : NULL;
    bool is_in_totals = !header || (header->counted_elsewhere && header->state != PROCESS_REPLACED);
    struct brief more = {0};
    if (!own && lives->files[OF_WATCHER]->image->header.is_alone)
        return;
    if (header)
        more = (struct brief){capped_count(header->totals.processes), header->totals.used,
                              header->totals.lived_ns};
    more.count -= is_in_totals;
    for (size_t i = 0; is_in_totals && i < lives->threads.count; i++) {
        const struct thread_life *life = &lives->threads.items[i];
        more.used.user_ns = capped_difference(more.used.user_ns, whole_number(life->user_ns));
        more.used.system_ns = capped_difference(more.used.system_ns, whole_number(life->system_ns));
        if (life->is_main)
            more.lived_ns = capped_difference(more.lived_ns, whole_number(life->lived_ns));
    }
    *brief = (struct brief){capped_sum(brief->count, more.count),
                            {capped_sum(brief->used.user_ns, more.used.user_ns),
                             capped_sum(brief->used.system_ns, more.used.system_ns)},
                            capped_sum(brief->lived_ns, more.lived_ns)};
}

void account_end_rank(struct report *report, void *state, uint32_t rank) {
    struct account *account = state;
    work_end_rank(report->arena, &account->work, rank);
    struct brief brief = account->brief;
    account->brief = (struct brief){0};
    if (brief.count <= 0)
        return;
    static const char label[] = "(short processes)";
    struct member all = {.rank = rank, ABSENT, ABSENT, brief.count};
    states_add_one(&all.states, IN_USER, MAX(brief.used.user_ns, 0));
    states_add_one(&all.states, IN_KERNEL, MAX(brief.used.system_ns, 0));
    states_add_one(&all.states, IN_OTHER,
                   MAX(capped_difference(brief.lived_ns, all.states.total_ns), 0));
    add_without_stack(report, account, label, &all.states,
                      (struct stretch){0, MAX(report->profile->wall_ns, 1)});
    all.life_ns = all.states.total_ns;
    uint32_t name = texts_add(report->arena, &report->profile->names, label);
    table_add(account->processes, 0, name, &all);
    table_add(account->threads, 0, name, &all);
    struct whole *whole = table_record(account->whole, 0);
    whole->threads = capped_sum(whole->threads, brief.count);
    whole->short_processes = capped_sum(whole->short_processes, brief.count);
}

static void gather(struct gathering *g, const struct loaded *loaded) {
    struct account *account = g->account;
    const struct loaded *watchers = g->lives.files[OF_WATCHER];
    struct whole *whole = table_record(account->whole, 0);
    if (watchers)
        whole->refused_errno =
            MAX(whole->refused_errno, watchers->image->header.watch.refused_errno);
    if (!account->frames) {
        account->frames = arena_alloc(g->arena, 1, sizeof *account->frames);
        account->frames->symbols = samples_symbols(g->report);
    }
    for (size_t writer = WRITERS; writer-- > 0;) {
        const struct loaded *file = g->lives.files[writer];
        if (!file)
            continue;
        g->places[writer] = arena_alloc(g->arena, file->image->frames.count, sizeof(uint32_t));
        g->histories[writer] = history_read(g->report->profile, file);
        g->life = g->histories[writer].life;
    }
    g->paths = paths_open(g->report, account, g->lives.files[OF_RECORDER], g->places[OF_RECORDER]);
    g->stakes = (struct stakes){g->arena, .lives = &g->lives};
    g->timed_waits = yields_find(g->arena, &g->lives);
    add_stacks(g);
    if (!g->report->query.is_stretch && g->lives.files[OF_RECORDER]) {
        add_holders(g);
        add_launches(g);
    }
    add_unsampled_waits(g);
    arena_free(g->timed_waits);
    paths_close(g->paths);
    stakes_finish(&g->stakes, account->tree);
    barriers_blame(&account->work, account->tree, loaded->source->rank,
                   loaded->image->header.identity.pid);
    add_threads(g, loaded);
    count_brief(&account->brief, &g->lives);
    for (size_t writer = 0; writer < WRITERS; writer++) {
        arena_free(g->places[writer]);
        history_free(&g->histories[writer]);
    }
    arena_free(g->stack.frames.items);
}

void account_add_process(struct report *report, void *state, struct loaded *loaded) {
    struct profile *profile = report->profile;
    const struct source *source = loaded->source;
    if (!profile->has_account || report->query.focus || (source->is_watchers && source->partner))
        return;
    struct loaded *partner = source->partner ? profile_load(profile, source->partner) : NULL;
    struct gathering g = {report->arena, report, .account = state};
    g.lives.files[OF_WATCHER] = partner;
    g.lives.files[source->is_watchers ? OF_WATCHER : OF_RECORDER] = loaded;
    lives_read(g.arena, &g.lives);
    if (g.lives.threads.count)
        gather(&g, loaded);
    lives_free(&g.lives);
    if (partner)
        profile_unload(partner);
}
