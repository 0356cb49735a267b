/* Stands in for libgomp's tasks. The runtime copies a block of arguments for each, so a header in
 * front of the block is how a task finds its record. */
#include "openmp/provider.h"
#include "openmp/task.h"
#include "recorder/adapter_api/adapter.h"
#include "tasking/support.h"

#include <alloca.h>
#include <string.h>

typedef void body_function(void *data);
typedef void copy_function(void *to, void *from);

enum {
    FLAG_DEPEND = 1 << 3,
    FLAG_NOGROUP = 1 << 11,
    FLAG_DETACH = 1 << 13,
};

/* Kinds of dependence, as an omp_depend_t holds them. */
enum {
    DEPEND_IN = 1,
    DEPEND_MUTEXINOUTSET = 4,
    DEPEND_INOUTSET = 5,
};

struct header {
    /* The runtime takes these for the block's own first words. It writes a loop's bounds or a
     * detached task's event there, and reads a loop's reductions. */
    uintptr_t words[3];
    size_t written;
    size_t offset; /* Of the block. */
    body_function *body;
    copy_function *copy;
    void *original;
    struct task *task; /* NULL in a loop, whose tasks the runtime makes out of sight. */
};

struct loop_header {
    struct header header;
    struct origin origin;
    struct adapter_chain fence;
};

static size_t size_of(const struct header *header) {
    return header->task ? sizeof *header : sizeof(struct loop_header);
}

static void run(void *data) {
    struct header *header = data;
    char *block = (char *)header + header->offset;
    memcpy(block, header->words, header->written);
    struct task *task = header->task;
    if (!task) {
        struct loop_header *loop = data;
        loop->origin.fence = &loop->fence;
        task = task_appear(&loop->origin);
    }
    if (task)
        task_enter(task);
    header->body(block);
    if (task)
        task_finish(task);
}

static void copy(void *to, void *from) {
    struct header *header = memcpy(to, from, size_of(from));
    if (header->task)
        memcpy(header->original, header->words, header->written);
    header->copy((char *)header + header->offset, header->original);
}

/* A copy function changes how the runtime cancels tasks, so there is one only if the program has
 * one. Otherwise the block is copied behind the header first. */
static size_t room_for(struct header *header, long size, long *alignment) {
    *alignment = MAX(*alignment, (long)_Alignof(struct header));
    header->offset = ROUND_UP(size_of(header), (size_t)*alignment);
    return header->offset + (header->copy ? 0 : (size_t)size) + (size_t)*alignment;
}

static void *marshal(const struct header *header, void *room, long size, long alignment) {
    char *marshalled = (char *)ROUND_UP((uintptr_t)room, (uintptr_t)alignment);
    memcpy(marshalled, header, size_of(header));
    if (!header->copy && header->original)
        memcpy(marshalled + header->offset, header->original, (size_t)size);
    return marshalled;
}

static void depend_on_object(struct task *task, void *const *object) {
    uintptr_t kind = (uintptr_t)object[1];
    task_depend(task, object[0],
                kind == DEPEND_IN              ? ACCESS_READ
                : kind == DEPEND_MUTEXINOUTSET ? ACCESS_COMMUTE
                : kind == DEPEND_INOUTSET      ? ACCESS_REDUCE
                                               : ACCESS_WRITE);
}

/* The list has counts, and then addresses by kind. Its longer form begins with a zero. */
static void depend(struct task *task, void **list) {
    const uintptr_t *counts = (const uintptr_t *)list;
    bool is_long = !counts[0];
    size_t total = counts[is_long];
    if (!total)
        return;
    size_t writes = counts[1 + is_long];
    size_t commutes = writes + (is_long ? counts[3] : 0);
    size_t reads = is_long ? commutes + counts[4] : total;
    list += is_long ? 5 : 2;
    for (size_t i = 0; i < reads; i++)
        task_depend(task, list[i],
                    i < writes ? ACCESS_WRITE : (i < commutes ? ACCESS_COMMUTE : ACCESS_READ));
    for (size_t i = reads; i < total; i++)
        depend_on_object(task, list[i]);
}

EXPORT void GOMP_task(body_function *body, void *data, copy_function *copier, long size,
                      long alignment, bool defers, unsigned flags, void **list, int priority,
                      void *event);

static NOINLINE void watch_task(const struct provider *provider, struct header *header, long size,
                                long alignment, bool defers, unsigned flags, void **list,
                                int priority, void *event) {
    if (flags & FLAG_DEPEND)
        depend(header->task, list);
    task_declared(header->task);
    if (flags & FLAG_DETACH)
        task_note_detached();
    header->written = flags & FLAG_DETACH && header->original ? sizeof(void *) : 0;
    size_t room = room_for(header, size, &alignment);
    void *marshalled = marshal(header, alloca(room), size, alignment);
    ENTRY(provider, GOMP_task)
    (run, marshalled, header->copy ? copy : NULL, (long)header->offset + size, alignment, defers,
     flags, list, priority, event);
}

void GOMP_task(body_function *body, void *data, copy_function *copier, long size, long alignment,
               bool defers, unsigned flags, void **list, int priority, void *event) {
    struct site *site;
    const struct provider *provider = provider_for((const void *)body, SITE_TASK, &site);
    struct task *task = provider->is_watched && site ? task_create(site) : NULL;
    if (task) {
        struct header header = {.body = body, .copy = copier, .original = data, .task = task};
        watch_task(provider, &header, size, alignment, defers, flags, list, priority, event);
        return;
    }
    frame_top()->hint = (const void *)body;
    ENTRY(provider, GOMP_task)
    (body, data, copier, size, alignment, defers, flags, list, priority, event);
}

static void prepare_loop(struct loop_header *loop, long size) {
    struct header *header = &loop->header;
    header->written = 2 * sizeof *header->words;
    memcpy(header->words, header->original, MIN((size_t)size, sizeof header->words));
    if (loop->origin.fence)
        chain_keep(&loop->fence, loop->origin.fence);
}

/* The runtime waits for the loop's taskgroup itself, so that wait has no row. */
#define TASKLOOP(name, type)                                                                       \
    EXPORT void name(body_function *body, void *data, copy_function *copier, long size,            \
                     long alignment, unsigned flags, unsigned long tasks, int priority,            \
                     type start, type end, type step);                                             \
    void name(body_function *body, void *data, copy_function *copier, long size, long alignment,   \
              unsigned flags, unsigned long tasks, int priority, type start, type end,             \
              type step) {                                                                         \
        struct site *site;                                                                         \
        const struct provider *provider = provider_for((const void *)body, SITE_TASK, &site);      \
        bool has_group = provider->is_watched && !(flags & FLAG_NOGROUP);                          \
        if (has_group)                                                                             \
            taskgroup_begin((const void *)body);                                                   \
        if (provider->is_watched) {                                                                \
            struct loop_header loop = {{.body = body, .copy = copier, .original = data},           \
                                       .origin = origin_here(site)};                               \
            prepare_loop(&loop, size);                                                             \
            size_t room = room_for(&loop.header, size, &alignment);                                \
            data = marshal(&loop.header, alloca(room), size, alignment);                           \
            size += (long)loop.header.offset;                                                      \
            body = run;                                                                            \
            copier = copier ? copy : NULL;                                                         \
        }                                                                                          \
        ENTRY(provider, name)                                                                      \
        (body, data, copier, size, alignment, flags, tasks, priority, start, end, step);           \
        if (has_group)                                                                             \
            taskgroup_end();                                                                       \
    }

TASKLOOP(GOMP_taskloop, long)
TASKLOOP(GOMP_taskloop_ull, unsigned long long)

WAIT_ENTRY(GOMP_taskwait, wait_begin(TASKWAIT_NAME), taskwait_end())
WAIT_ENTRY(GOMP_taskgroup_start, taskgroup_begin(NULL), (void)0)
WAIT_ENTRY(GOMP_taskgroup_end, wait_begin(TASKGROUP_NAME), (wait_end(), taskgroup_end()))

EXPORT void GOMP_taskwait_depend(void **list);
void GOMP_taskwait_depend(void **list) {
    const struct provider *provider = provider_at(__builtin_return_address(0));
    struct task *wait = provider->is_watched ? task_create(NULL) : NULL;
    if (wait) {
        depend(wait, list);
        wait_begin(TASKWAIT_NAME);
    }
    ENTRY(provider, GOMP_taskwait_depend)(list);
    if (wait)
        task_await_end(wait);
}
