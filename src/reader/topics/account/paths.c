#include "reader/topics/account/paths.h"

#include "base/text.h"

#include <string.h>

#define CLOSING_PREFIX "omp barrier after "
#define LEAST_PORTION 0.02

enum region_role {
    REGION_PLAIN,
    REGION_MPI,
    REGION_CUDA,
    REGION_GPU_WAIT,
    REGION_PARALLEL,
    REGION_TASK,
    REGION_CLOSING, /* The barrier that ends a parallel construct. */
    REGION_WAIT,
};

/* What is known of a node of the recorder's. */
struct region {
    bool is_described;
    uint8_t role;
    bool is_placed; /* Its origin has been. */
    uint32_t name;
    uint32_t origin;  /* The frame at which that stack ends, or NONE. */
    index_list calls; /* Its functions, outermost first, with NONE for plumbing. */
    size_t opener;    /* How many of those lead to the one that opened it. */
    uint32_t row;     /* Or NONE. */
    bool is_split;    /* It has several rows. */
};

/* A region stands before the frame at `position`. */
struct insert {
    uint32_t node;
    size_t position;
};

struct paths {
    struct arena *arena;
    struct report *report;
    struct account *account;
    struct loaded *own;
    uint32_t *places;
    struct region *regions;
    struct map callers_by_key; /* For each construct, the rows that have started it. */
    ARRAY(portion_list) callers;
    ARRAY(struct insert) inserts;
    uint32_t context; /* The node that the thread's outermost context names, or NONE. */
    bool is_partial;  /* Of the stack that is being placed. */
    struct stack origin;
    struct path path;
};

static const struct image_node *node_at(const struct paths *paths, uint32_t node) {
    return &paths->own->image->nodes.items[node];
}

static uint32_t name_of(const struct paths *paths, const char *text) {
    return texts_add(paths->arena, &paths->report->profile->names, text);
}

struct paths *paths_open(struct report *report, struct account *account, struct loaded *own,
                         uint32_t *places) {
    struct arena *arena = report->arena;
    size_t count = own ? own->image->nodes.count : 0;
    struct paths *paths = arena_alloc(arena, 1, sizeof *paths);
    *paths =
        (struct paths){arena, report, account,
                       own,   places, .regions = arena_alloc(arena, count, sizeof(struct region))};
    for (size_t i = 0; i < count; i++)
        paths->regions[i].origin = paths->regions[i].row = NONE;
    for (uint32_t i = 0; report->profile->has_stacks && count && i < own->image->frames.count;
         i++) {
        const struct image_frame *frame = &own->image->frames.items[i];
        uint32_t node = frame->module == STACK_ORIGIN && frame->parent != NONE
                            ? image_find_node(own->image, (uint32_t)frame->address)
                            : NONE;
        if (node != NONE)
            paths->regions[node].origin = i;
    }
    return paths;
}

static enum region_role role_of(struct paths *paths, const struct image_node *node,
                                const char *name) {
    if (loaded_call_kind(paths->own, node) != CALL_PLAIN)
        return REGION_MPI;
    if (name_is_cudas(name))
        return patterns_match(CUDA_WAITS, name) ? REGION_GPU_WAIT : REGION_CUDA;
    if (!name_is_openmp(name))
        return REGION_PLAIN;
    return patterns_match("omp parallel *", name)     ? REGION_PARALLEL
           : patterns_match("omp task *", name)       ? REGION_TASK
           : patterns_match(CLOSING_PREFIX "*", name) ? REGION_CLOSING
                                                      : REGION_WAIT;
}

/* Such a region is a leaf, which stands for a call of a runtime's. */
static bool is_call(enum region_role role) {
    return role == REGION_MPI || role == REGION_CUDA || role == REGION_GPU_WAIT;
}

static bool is_programs(const struct stack_frame *frame) {
    return !frame->is_hidden && frame->role != ROLE_LIBC;
}

static struct region *region_at(struct paths *paths, uint32_t node) {
    struct region *region = &paths->regions[node];
    if (region->is_described)
        return region;
    struct profile *profile = paths->report->profile;
    region->is_described = true;
    region->name = profile_name(profile, paths->own, node_at(paths, node));
    const char *name = profile->names.items[region->name];
    region->role = (uint8_t)role_of(paths, node_at(paths, node), name);
    if (region->role == REGION_CLOSING) {
        char *construct =
            arena_format(paths->arena, "omp parallel %s", name + strlen(CLOSING_PREFIX));
        region->name = name_of(paths, construct);
        arena_free(construct);
    }
    if (region->role != REGION_PLAIN || region->origin == NONE)
        return region;
    struct stack stack = {0};
    stack_trace(paths->account->frames, paths->own->image, paths->places, region->origin, &stack);
    FOR_EACH (frame, stack.frames) {
        *ARRAY_PUSH(paths->arena, region->calls) = is_programs(frame) ? frame->function : NONE;
        region->opener = is_programs(frame) ? region->calls.count : region->opener;
    }
    arena_free(stack.frames.items);
    return region;
}

/* Lists the regions that are open on the thread, outermost first. */
static void list_regions(struct paths *paths, uint32_t node) {
    paths->inserts.count = 0;
    paths->context = NONE;
    for (; node != NONE && node_at(paths, node)->kind != NODE_ROOT;
         node = node_at(paths, node)->parent) {
        bool is_link = node_at(paths, node)->kind == NODE_LINK;
        paths->context = is_link ? node_at(paths, node)->above : NONE;
        if (!is_link)
            ARRAY_PUSH(paths->arena, paths->inserts)->node = node;
    }
    struct insert *inserts = paths->inserts.items;
    for (size_t i = 0, last = paths->inserts.count - 1; i < paths->inserts.count / 2; i++) {
        struct insert inner = inserts[i];
        inserts[i] = inserts[last - i];
        inserts[last - i] = inner;
    }
}

/* The position after a frame of this function, at `likely` or else from `from` on, or 0. */
static size_t after_function(const struct stack *stack, uint32_t function, size_t likely,
                             size_t from) {
    if (likely > from && likely <= stack->frames.count &&
        stack->frames.items[likely - 1].function == function)
        return likely;
    for (size_t i = from; i < stack->frames.count; i++)
        if (stack->frames.items[i].function == function)
            return i + 1;
    return 0;
}

static bool lacks_start(const struct stack *stack) {
    return stack->is_partial || !stack->frames.count || stack->frames.items->library == NONE;
}

/* A region is often opened by a helper that returns at once. So its opener is the innermost
 * function of its origin that all of its stacks have too. */
void paths_survey(struct paths *paths, const struct stack *stack, uint32_t node) {
    if (lacks_start(stack))
        return;
    list_regions(paths, node);
    FOR_EACH (insert, paths->inserts) {
        struct region *region = region_at(paths, insert->node);
        size_t opener = region->opener;
        while (opener && !after_function(stack, region->calls.items[opener - 1], opener, 0))
            opener--;
        region->opener = opener ? opener : region->opener;
    }
}

/* An instrumented function has no origin, and is its own opener. */
static size_t position_of_plain(const struct region *region, const struct stack *stack,
                                size_t least) {
    size_t from = least ? least - 1 : 0;
    size_t position =
        region->opener
            ? after_function(stack, region->calls.items[region->opener - 1], region->opener, from)
            : after_function(stack, region->name, 0, least);
    if (position)
        return position;
    return MAX(least, stack->start + (stack->start < stack->frames.count && !lacks_start(stack)));
}

/* The position after the next run of frames in OpenMP's runtime. The construct's row stands for
 * the body that follows. */
static size_t position_of_construct(struct stack *stack, size_t position) {
    struct stack_frame *frames = stack->frames.items;
    size_t count = stack->frames.count;
    while (position < count && frames[position].role != ROLE_OPENMP)
        position++;
    while (position < count && frames[position].is_hidden)
        position++;
    if (position < count && frames[position].is_unnamed)
        frames[position].is_hidden = true;
    for (size_t i = position; i < count && frames[i].role == ROLE_OUTLINED; i++)
        frames[i].is_hidden = true;
    return position;
}

/* The innermost frame that is neither libc's nor takt's says what the thread is doing. */
static enum thread_state state_of(const struct stack *stack) {
    for (size_t i = stack->frames.count; i-- > stack->start;)
        if (stack->frames.items[i].role == ROLE_GPU_WAIT)
            return IN_GPU;
    for (size_t i = stack->frames.count; i-- > stack->start;) {
        enum frame_role role = stack->frames.items[i].role;
        if (role != ROLE_LIBC && role != ROLE_TAKT && role != ROLE_WRAPPER)
            return role == ROLE_OPENMP ? IN_OPENMP : THREAD_STATES;
    }
    return THREAD_STATES;
}

static void lay_out(struct paths *paths, struct stack *stack) {
    struct path *path = &paths->path;
    const struct insert *last =
        paths->inserts.count ? &paths->inserts.items[paths->inserts.count - 1] : NULL;
    enum region_role innermost = last ? region_at(paths, last->node)->role : REGION_PLAIN;
    size_t count = stack->frames.count;
    path->depth = stack_start_of_mpi(stack, innermost == REGION_MPI);
    path->state = innermost == REGION_MPI || path->depth < count ? IN_MPI
                  : innermost == REGION_GPU_WAIT                 ? IN_GPU
                  : innermost >= REGION_CLOSING                  ? IN_OPENMP
                                                                 : state_of(stack);
    if (path->state != IN_MPI)
        path->depth = stack_start_of_cuda(stack);
    /* With no region, the frame of the call itself is the leaf. */
    for (size_t i = path->depth + !is_call(innermost); i < count; i++)
        stack->frames.items[i].is_hidden = true;
    path->is_parallel = false;
    size_t position = 0;
    FOR_EACH (insert, paths->inserts) {
        const struct region *region = region_at(paths, insert->node);
        if (region->role == REGION_PLAIN)
            position = MIN(position_of_plain(region, stack, position), MAX(path->depth, position));
        else if (is_call(region->role) || region->role == REGION_WAIT)
            position = MAX(path->depth, position);
        else
            position = position_of_construct(stack, position);
        insert->position = position;
        path->is_parallel |= region->role >= REGION_PARALLEL;
    }
}

/* A function that calls itself has one row, and so has a region with the name of its function. */
static uint32_t step_down(struct paths *paths, uint32_t row, uint32_t name, enum branch_kind kind) {
    struct table *tree = paths->account->tree;
    const struct row *own = &tree->rows.items[row];
    if (own->name != name && own->depth < DEEPEST)
        row = table_row(tree, row, name);
    branch_at(tree, row)->kind = MAX(branch_at(tree, row)->kind, kind);
    return row;
}

/* The threads of a team have nodes of their own, under contexts that name the same node. */
static uint64_t key_of(const struct paths *paths, uint32_t node, uint32_t name) {
    uint32_t holder = node_at(paths, node)->above;
    while (holder != NONE && node_at(paths, holder)->kind == NODE_LINK)
        holder = node_at(paths, holder)->above;
    return (uint64_t)(holder != NONE && node_at(paths, holder)->depth ? holder : NONE) << 32 | name;
}

static void note_caller(struct paths *paths, uint64_t key, struct portion caller) {
    uint32_t index = map_get(&paths->callers_by_key, key);
    if (index == NONE) {
        map_put(paths->arena, &paths->callers_by_key, key, index = (uint32_t)paths->callers.count);
        *ARRAY_PUSH(paths->arena, paths->callers) = (portion_list){0};
    }
    FOR_EACH (known, paths->callers.items[index]) {
        if (known->row == caller.row) {
            known->weight += caller.weight;
            return;
        }
    }
    *ARRAY_PUSH(paths->arena, paths->callers.items[index]) = caller;
}

static uint32_t add_region(struct paths *paths, uint32_t row, uint32_t node) {
    static const enum branch_kind kinds[] = {BRANCH_REGION,   BRANCH_MPI,    BRANCH_FUNCTION,
                                             BRANCH_FUNCTION, BRANCH_OPENMP, BRANCH_OPENMP,
                                             BRANCH_OPENMP,   BRANCH_OPENMP};
    struct region *region = region_at(paths, node);
    uint32_t name = node_at(paths, node)->name;
    bool is_function = name != NONE && paths->own->image->names.items[name].is_symbol;
    row = step_down(paths, row, region->name, is_function ? BRANCH_FUNCTION : kinds[region->role]);
    if (region->role == REGION_CLOSING)
        row = step_down(paths, row, name_of(paths, "omp barrier"), BRANCH_OPENMP);
    if (paths->is_partial) /* It says nothing of where the region stands. */
        return row;
    if (region->row != NONE && region->row != row) {
        region->is_split = true;
        branch_at(paths->account->tree, row)->calls_unknown = true;
    }
    region->row = region->row == NONE ? row : region->row;
    return row;
}

/* Native code stands under the line of Python that has called it. */
static uint32_t add_line(struct paths *paths, uint32_t row, const struct stack_frame *caller) {
    const struct symbols *symbols = paths->account->frames->symbols;
    const struct code_place *place = &symbols->places.items[caller->place];
    if (place->file == NONE)
        return row;
    const char *source = symbols->files.items[place->file];
    char *name = arena_format(paths->arena, "%s:%u", basename(source), place->line);
    row = step_down(paths, row, name_of(paths, name), BRANCH_LINE);
    branch_at(paths->account->tree, row)->source = source;
    branch_at(paths->account->tree, row)->line = place->line;
    arena_free(name);
    return row;
}

static uint32_t add_frame(struct paths *paths, uint32_t row, const struct stack_frame *frame) {
    const struct symbols *symbols = paths->account->frames->symbols;
    row = step_down(paths, row, paths->report->query.internals ? frame->function : frame->shown,
                    frame->role == ROLE_MPI_CALL ? BRANCH_MPI
                    : frame->role == ROLE_PYTHON ? BRANCH_PYTHON
                                                 : BRANCH_FUNCTION);
    uint32_t file = frame->role == ROLE_PYTHON ? symbols->places.items[frame->place].file : NONE;
    if (file != NONE) {
        branch_at(paths->account->tree, row)->source = symbols->files.items[file];
        branch_at(paths->account->tree, row)->line = frame->first_line;
    }
    return row;
}

/* Walks down from a row. The regions from `first_led` on are constructs that this thread starts. */
static uint32_t walk(struct paths *paths, const struct stack *stack, struct portion from,
                     size_t first_led, size_t count) {
    bool shows_all = paths->report->query.internals;
    uint32_t row = from.row;
    size_t next = 0;
    const struct stack_frame *python = NULL; /* The latest frame, if it is one of Python's. */
    for (size_t position = 0; position <= count; position++) {
        for (; next < paths->inserts.count && paths->inserts.items[next].position <= position;
             next++) {
            uint32_t node = paths->inserts.items[next].node;
            const struct region *region = region_at(paths, node);
            if (python && region->role != REGION_PLAIN) {
                row = add_line(paths, row, python);
                python = NULL;
            }
            if (next >= first_led &&
                (region->role == REGION_PARALLEL || region->role == REGION_CLOSING)) {
                struct portion caller = {row, from.weight};
                note_caller(paths, key_of(paths, node, region->name), caller);
                note_caller(paths, key_of(paths, node, NONE), caller);
            }
            row = add_region(paths, row, node);
        }
        const struct stack_frame *frame = position < count ? &stack->frames.items[position] : NULL;
        if (!frame || (frame->is_hidden && !shows_all))
            continue;
        if (python && frame->role != ROLE_PYTHON)
            row = add_line(paths, row, python);
        python = frame->role == ROLE_PYTHON && !shows_all ? frame : NULL;
        row = add_frame(paths, row, frame);
    }
    return row;
}

/* Lists the rows that a stack of a team's worker stands under. */
static void follow_construct(struct paths *paths) {
    uint32_t node = paths->inserts.items->node;
    const struct region *region = region_at(paths, node);
    uint32_t index =
        map_get(&paths->callers_by_key,
                key_of(paths, node, region->role == REGION_TASK ? NONE : region->name));
    if (index == NONE)
        return;
    double all = 0;
    double most = 0;
    FOR_EACH (caller, paths->callers.items[index]) {
        all += caller->weight;
        most = MAX(most, caller->weight);
    }
    FOR_EACH (caller, paths->callers.items[index])
        if (caller->weight >= MIN(LEAST_PORTION * all, most))
            *ARRAY_PUSH(paths->arena, paths->path.ends) = *caller;
}

/* A stack that lacks its outer frames goes on from its innermost region, once that has a row. */
static bool follow_region(struct paths *paths, struct stack *stack) {
    const struct insert *last = &paths->inserts.items[paths->inserts.count - 1];
    const struct region *region = region_at(paths, last->node);
    if (region->row == NONE)
        return false;
    for (size_t i = 0; i < stack->frames.count; i++)
        stack->frames.items[i].is_hidden |=
            i < last->position || is_call(region->role) || region->role >= REGION_CLOSING;
    *ARRAY_PUSH(paths->arena, paths->path.ends) = (struct portion){region->row, 1};
    paths->inserts.count = 0;
    return true;
}

/* Lists the rows that the stack begins under. Returns false if it must wait for a later round. */
static bool find_beginnings(struct paths *paths, struct stack *stack, uint32_t node, bool is_worker,
                            int round) {
    struct path *path = &paths->path;
    uint32_t context = paths->context;
    bool in_team = is_worker && path->is_parallel;
    bool is_handed = !is_worker && context != NONE && node_at(paths, context)->depth &&
                     node_at(paths, context)->thread != node_at(paths, node)->thread;
    path->ends.count = 0;
    if (paths->report->query.internals) {
        in_team = is_handed = false;
    } else if (paths->is_partial && paths->inserts.count) {
        if (round && follow_region(paths, stack))
            return true;
        if (round < PATHS_ROUNDS - 1)
            return false;
    }
    if (round && in_team)
        follow_construct(paths);
    if (round && is_handed && paths->regions[context].row != NONE)
        *ARRAY_PUSH(paths->arena, path->ends) = (struct portion){paths->regions[context].row, 1};
    if (path->ends.count)
        return true;
    if ((in_team || is_handed) && round < PATHS_ROUNDS - 1)
        return false;
    uint32_t row = 0;
    if (stack->is_partial)
        row = step_down(paths, 0, name_of(paths, "(partial stack)"), BRANCH_FUNCTION);
    else if (is_worker && !path->is_parallel && !paths->report->query.internals &&
             path->state == IN_OPENMP)
        row = step_down(paths, 0, name_of(paths, BETWEEN_CONSTRUCTS), BRANCH_OPENMP);
    *ARRAY_PUSH(paths->arena, path->ends) = (struct portion){row, 1};
    return true;
}

static const struct path *place(struct paths *paths, struct stack *stack, uint32_t node,
                                double weight, int round, bool is_origin) {
    struct path *path = &paths->path;
    paths->is_partial = lacks_start(stack) && !is_origin;
    list_regions(paths, node);
    lay_out(paths, stack);
    size_t count = stack->frames.count;
    bool is_worker = !stack->is_partial && stack->start < count &&
                     stack->frames.items[stack->start].role == ROLE_OPENMP;
    if (!find_beginnings(paths, stack, node, is_worker, round))
        return NULL;
    if (is_origin)
        count = paths->inserts.items[paths->inserts.count - 1].position;
    else if (count && stack->start == count) /* A tail call has left only libc's frames. */
        stack->frames.items[count - 1].is_hidden = stack->frames.items[count - 1].role != ROLE_LIBC;
    double all = 0;
    FOR_EACH (end, path->ends)
        all += end->weight;
    FOR_EACH (end, path->ends) {
        end->weight /= all;
        end->row =
            walk(paths, stack, (struct portion){end->row, weight * end->weight}, is_worker, count);
        if (!end->row)
            end->row = step_down(paths, 0, name_of(paths, NOT_SEEN), BRANCH_FUNCTION);
    }
    return path;
}

const struct path *paths_place(struct paths *paths, struct stack *stack, uint32_t node,
                               double weight, int round) {
    return place(paths, stack, node, MAX(weight, 1), round, false);
}

/* An origin that differs from the stacks is another caller, which has some of the calls. */
void paths_place_origins(struct paths *paths, int round) {
    if (paths->report->query.internals)
        return;
    for (uint32_t node = 0; paths->own && node < paths->own->image->nodes.count; node++) {
        struct region *region = &paths->regions[node];
        const struct image_node *own = node_at(paths, node);
        if (region->origin == NONE || region->is_placed || own->kind != NODE_REGION ||
            !(own->calls || own->stamp < 0 || own->unfinished))
            continue;
        stack_trace(paths->account->frames, paths->own->image, paths->places, region->origin,
                    &paths->origin);
        region->is_placed = place(paths, &paths->origin, node, 1, round, true);
    }
}

static void add_calls(struct paths *paths, uint32_t node) {
    const struct image_node *own = node_at(paths, node);
    struct region *region = &paths->regions[node];
    uint32_t above = own->above == NONE ? NONE : paths->regions[own->above].row;
    if (own->kind == NODE_ROOT || own->kind == NODE_LINK) {
        region->row = above;
        return;
    }
    if (paths->own->image->threads.items[own->thread].stale)
        return;
    if (region->row == NONE && (own->calls || own->stamp < 0 || own->unfinished))
        add_region(paths, above == NONE ? 0 : above, node);
    if (region->row == NONE)
        return;
    struct branch *branch = branch_at(paths->account->tree, region->row);
    branch->is_timed = true;
    branch->calls_unknown |= region->is_split;
    branch->calls = capped_sum(branch->calls, capped_count(own->calls));
}

void paths_finish(struct paths *paths) {
    paths->is_partial = false;
    for (uint32_t node = 0; paths->own && node < paths->own->image->nodes.count; node++)
        add_calls(paths, node);
}

uint32_t paths_row_of(const struct paths *paths, uint32_t node) {
    return paths->regions[node].row;
}

void paths_close(struct paths *paths) {
    for (uint32_t node = 0; paths->own && node < paths->own->image->nodes.count; node++)
        arena_free(paths->regions[node].calls.items);
    FOR_EACH (callers, paths->callers)
        arena_free(callers->items);
    map_free(&paths->callers_by_key);
    arena_free(paths->callers.items);
    arena_free(paths->inserts.items);
    arena_free(paths->origin.frames.items);
    arena_free(paths->path.ends.items);
    arena_free(paths->regions);
    arena_free(paths);
}
