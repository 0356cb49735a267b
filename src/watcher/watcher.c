#include "watcher/watcher.h"

#include "base/digits.h"
#include "base/os/family.h"
#include "base/os/proc.h"
#include "base/random.h"
#include "base/text.h"
#include "store/files/folder.h"
#include "store/files/stage.h"
#include "store/write/cpu_time.h"
#include "watcher/alone.h"
#include "watcher/outside.h"
#include "watcher/unsampled.h"
#include "watcher/watched.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    DEEPEST_FAMILY = 256,
    FINDING_GAP_NS = 10000000,
    RESERVED_FDS = 64,

    /* While threads keep blocking, a CPU is likely to be free, and a young run needs many looks. */
    QUICK_GAP_NS = 2000000,
    QUICK_GAPS_PER_AGE = 1000,
    QUICK_IDLE_PER_WORK = 50,
    QUICK_MOST_THREADS = 16,
    GAPS_PER_WAIT = 25, /* The gaps grow with the time since a wait last began, */
    GAPS_PER_CALM = 4,  /* and faster once it is over. */

    USUAL_GAP_NS = 10000000,
    LONGEST_GAP_NS = 100000000, /* Unless that would cost too much. */
    GAPS_PER_AGE = 200,
    FEWEST_GAPS_PER_AGE = 10,
    CROWDED_GAPS_PER_AGE = 3, /* Many threads give many stacks at each look. */
    IDLE_PER_WORK = 600,      /* Bounds the watcher's share of a CPU. */

    GAP_PER_DORMANT_NS = 500000,
};

struct watcher {
    struct run run;
    struct watched *processes;
    int32_t root;
    int load_fd;
    int32_t checked_pid; /* The ids up to here have been tried, */
    int32_t noted_pid;   /* and those up to here had been given out at the last search. */
    int64_t due_ns;
    int64_t finding_due_ns;
    int64_t dormant_due_ns;
    int64_t used_ns;     /* The watcher's CPU clock after the latest step. */
    int64_t costs_ns[3]; /* Of the latest steps. */
    uint64_t random;
    struct cpu_time used_before;
};

static int32_t latest_pid(const struct watcher *watcher) {
    char text[128] = "";
    if (pread(watcher->load_fd, text, sizeof text - 1, 0) <= 0 || !strrchr(text, ' '))
        return 0;
    return (int32_t)digits_read(strrchr(text, ' ') + 1);
}

static bool is_descendant(const struct watcher *watcher, struct identity identity) {
    for (int depth = 0; depth < DEEPEST_FAMILY; depth++) {
        if (identity.pid == watcher->root || identity.parent_pid == getpid())
            return true;
        for (const struct watched *known = watcher->processes; known; known = known->next)
            if (known->identity.pid == identity.parent_pid)
                return true;
        if (identity.parent_pid <= 1 || !identity_of(identity.parent_pid, &identity))
            break;
    }
    return false;
}

/* A thread's id has no process's clock, so that cheap call rules most ids out. */
static void consider(struct watcher *watcher, int32_t pid) {
    clockid_t clock;
    struct identity identity;
    if (clock_getcpuclockid(pid, &clock) != 0 || !identity_of(pid, &identity) ||
        !is_descendant(watcher, identity))
        return;
    for (const struct watched *known = watcher->processes; watcher->run.is_attached && known;
         known = known->next)
        if (known->identity.pid == pid && identity_same(&known->identity, &identity))
            return;
    struct watched *process = watched_open(&watcher->run, &identity, clock);
    if (process) {
        process->next = watcher->processes;
        watcher->processes = process;
    }
}

/* The kernel gives out ids in order. Each is tried one search late, when its fork has finished, and
 * when the briefest processes have gone. */
static void find_processes(struct watcher *watcher) {
    if (watcher->noted_pid < watcher->checked_pid) {
        char text[32];
        read_text_file("/proc/sys/kernel/pid_max", text, sizeof text);
        for (int32_t end = (int32_t)digits_read(text); ++watcher->checked_pid < end;)
            consider(watcher, watcher->checked_pid);
        watcher->checked_pid = 0;
    }
    while (watcher->checked_pid < watcher->noted_pid)
        consider(watcher, ++watcher->checked_pid);
    int32_t latest = latest_pid(watcher);
    watcher->noted_pid = latest ? latest : watcher->noted_pid;
}

static int64_t raise_fd_limit(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max}) == 0)
        limit.rlim_cur = limit.rlim_max;
    return (int64_t)MIN(limit.rlim_cur, INT32_MAX);
}

struct watcher *watcher_start(const char *folder, const struct settings *settings, pid_t root,
                              bool has_events) {
    struct watcher *watcher = calloc(1, sizeof *watcher);
    if (!watcher)
        return NULL;
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    bool staging =
        settings->stage == STAGE_AUTO ? stage_is_remote(folder) : settings->stage == STAGE_ALWAYS;
    *watcher = (struct watcher){{folder, settings, has_events, .staging = staging, now_ns,
                                 family_namespaces(getpid()),
                                 .spare_fds = raise_fd_limit() * 3 / 4 - RESERVED_FDS},
                                .root = root,
                                open("/proc/loadavg", O_RDONLY | O_CLOEXEC),
                                root - 1,
                                root,
                                now_ns + USUAL_GAP_NS,
                                .used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID),
                                .random = (uint64_t)now_ns,
                                cpu_time_of(RUSAGE_SELF)};
    identity_of(getpid(), &watcher->run.watcher);
    if (staging)
        stage_choose(watcher->run.stage);
    struct utsname system;
    if (uname(&system) == 0)
        text_copy(watcher->run.host, sizeof watcher->run.host, system.nodename);
    return watcher;
}

struct family_list {
    const struct watcher *watcher;
    struct identity *items;
    size_t count;
};

static void list_descendant(int32_t pid, void *data) {
    struct family_list *list = data;
    struct identity identity;
    if (pid == getpid() || !identity_of(pid, &identity) || !is_descendant(list->watcher, identity))
        return;
    struct identity *items = reallocarray(list->items, list->count + 1, sizeof *items);
    if (items)
        (list->items = items)[list->count++] = identity;
}

static int by_start(const void *left, const void *right) {
    const struct identity *a = left;
    const struct identity *b = right;
    return a->started != b->started ? COMPARE(a->started, b->started) : COMPARE(a->pid, b->pid);
}

struct watcher *watcher_attach(const char *folder, const struct settings *settings, pid_t root,
                               bool has_events) {
    struct watcher *watcher = watcher_start(folder, settings, root, has_events);
    if (!watcher)
        return NULL;
    watcher->run.is_attached = true;
    watcher->run.is_one_rank = alone_ranking(root).rank >= 0;
    watcher->checked_pid = watcher->noted_pid = latest_pid(watcher);
    watcher->due_ns = 0;
    struct family_list list = {.watcher = watcher};
    scan_threads("/proc", list_descendant, &list);
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, by_start);
    for (size_t i = 0; i < list.count; i++)
        consider(watcher, list.items[i].pid);
    free(list.items);
    return watcher;
}

void watcher_drain(struct watcher *watcher) {
    for (struct watched *process = watcher->processes; process; process = process->next)
        for (size_t i = 0; i < process->thread_count; i++)
            unsampled_drain(process, process->threads[i]);
}

/* A first look at a thread or a library is dear, and says nothing of the next. */
static int64_t usual_cost_ns(struct watcher *watcher) {
    int64_t *costs = watcher->costs_ns;
    int64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    costs[2] = costs[1];
    costs[1] = costs[0];
    costs[0] = used_ns - watcher->used_ns;
    watcher->used_ns = used_ns;
    return MAX(MIN(costs[0], costs[1]), MIN(MAX(costs[0], costs[1]), costs[2]));
}

/* It is random, so that it does not keep step with a periodic program. */
static int64_t next_gap_ns(struct watcher *watcher, int64_t now_ns, const struct census *census) {
    const struct run *run = &watcher->run;
    int64_t age_ns = now_ns - run->began_ns;
    int64_t cost_ns = usual_cost_ns(watcher);
    bool is_crowded = census->active > QUICK_MOST_THREADS;
    int64_t gap_ns = MAX(MIN(IDLE_PER_WORK * cost_ns,
                             age_ns / (is_crowded ? CROWDED_GAPS_PER_AGE : FEWEST_GAPS_PER_AGE)),
                         MAX(MIN(age_ns / GAPS_PER_AGE, LONGEST_GAP_NS), USUAL_GAP_NS));
    int64_t quick_ns =
        MAX(MAX(age_ns / QUICK_GAPS_PER_AGE, QUICK_GAP_NS), QUICK_IDLE_PER_WORK * cost_ns);
    int64_t calm_ns =
        (now_ns - run->blocking_ns) / (census->waiting ? GAPS_PER_WAIT : GAPS_PER_CALM);
    if (!is_crowded)
        gap_ns = MIN(gap_ns, MAX(quick_ns, calm_ns));
    gap_ns = gap_ns / 2 + (int64_t)(random_next(&watcher->random) % (uint64_t)gap_ns);
    return census->sampled ? MIN(gap_ns, outside_drain_ns(run_period_ns(run))) : gap_ns;
}

int64_t watcher_step(struct watcher *watcher) {
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns < watcher->due_ns)
        return watcher->due_ns - now_ns;
    if (now_ns >= watcher->finding_due_ns) {
        find_processes(watcher);
        watcher->finding_due_ns = now_ns + FINDING_GAP_NS;
    }
    struct census census = {0};
    for (struct watched **link = &watcher->processes, *process; (process = *link);) {
        if (watched_look(process, &census)) {
            link = &process->next;
        } else {
            *link = process->next;
            watched_close(process);
        }
    }
    int64_t gap_ns = next_gap_ns(watcher, now_ns, &census);
    /* Threads that have long been blocked have a pace of their own, however many they are. */
    if (census.dormant && now_ns >= watcher->dormant_due_ns) {
        for (struct watched *process = watcher->processes; process; process = process->next)
            watched_look_at_dormant(process);
        watcher->dormant_due_ns = now_ns + (int64_t)census.dormant * GAP_PER_DORMANT_NS;
        watcher->used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    }
    watcher->due_ns = clock_ns(CLOCK_MONOTONIC) + gap_ns;
    return gap_ns;
}

void watcher_stop(struct watcher *watcher) {
    for (struct watched *process; (process = watcher->processes);) {
        watcher->processes = process->next;
        watched_close(process);
    }
    folder_note(
        watcher->run.folder,
        &(struct run_note){.kind = NOTE_WATCHER,
                           .used = cpu_time_since(watcher->used_before, cpu_time_of(RUSAGE_SELF))});
    if (watcher->load_fd >= 0)
        close(watcher->load_fd);
    free(watcher);
}
