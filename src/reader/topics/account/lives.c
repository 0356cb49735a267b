#include "reader/topics/account/lives.h"

#include "base/system.h"
#include "base/text.h"
#include "reader/topics/account/frames.h"
#include "store/optional.h"

#include <string.h>

/* Samples are scaled up by at most this, and by what the last gap before an end can hide. The
 * kernel counts nothing while a virtual machine's host takes the CPU from a running thread. So time
 * that is missing from a thread which ran for longer than that need not have been blocked time. */
#define MOST_SCALE 1.1
#define MOST_SCALE_IF_STOLEN 1.02
#define CPU_SLACK_NS 50e6
#define BLOCKED_SLACK_NS 20e6

/* docs/account.md says how these decide which threads are idle. */
#define IDLE_WORK_NS 10e6
#define IDLE_SHARE 0.005
#define IDLE_MOST_SHARE 0.1
#define IDLE_MOST_READY 0.25
#define TRIVIAL_WORK_NS 1e6
#define ALL_IDLE_WORK_NS 20e6
#define ALL_IDLE_SHARE 0.05

#define UNDER_MPI "libpmix*,libopen-pal*,libopen-rte*,libevent*,libuc?.so*,mca_*,pmix_mca_*"

#define TAKTS_JOB_NS 4e6
#define TAKTS_WAIT_NS 100e6

enum wait_kind wait_kind_of(const struct image_frame *frame) {
    return (uint32_t)frame->address < WAIT_KINDS ? (enum wait_kind)(uint32_t)frame->address
                                                 : WAIT_OTHER;
}

/* The library waits only for short-lived threads of its own, which in turn are waiting for a CPU.
 * An adapter's waits are the program's. */
static bool is_takts_wait(const struct image *image, const struct image_frame *frame) {
    enum wait_kind kind = wait_kind_of(frame);
    if (!frame->blocked_us || (kind != WAIT_MUTEX && kind != WAIT_CONDITION && kind != WAIT_JOIN))
        return false;
    for (int level = 0; level < 2 && frame->parent != NONE; level++) {
        frame = &image->frames.items[frame->parent];
        if (frame->module < FIRST_STACK_MARK &&
            patterns_match("libtakt.so*", basename(image->modules.items[frame->module].path)))
            return true;
    }
    return false;
}

static double amount(int64_t ns) {
    return (double)MAX(ns, 0);
}

/* On the monotonic clock. */
static double end_of(const struct loaded *loaded) {
    const struct anchor *first = &loaded->image->header.first;
    return (double)first->monotonic_ns +
           (double)(int64_t)(loaded->end_ticks - first->ticks) * loaded->ns_per_tick;
}

double lives_last_moment(const struct lives *lives) {
    if (lives->files[OF_RECORDER])
        return end_of(lives->files[OF_RECORDER]);
    const struct process_header *header = &lives->files[OF_WATCHER]->image->header;
    return (double)header->recent[header->latest].monotonic_ns;
}

static struct thread_life life_of(const struct life_record *record, double end_ns, int32_t pid) {
    /* One of the two can be a little below 0, as the kernel only estimates how they divide. */
    double cpu_ns = MAX((double)record->used.user_ns + (double)record->used.system_ns, 0);
    double system_ns = MIN(amount(record->used.system_ns), cpu_ns);
    struct thread_life life = {.tid = record->tid,
                               .threads = MAX(record->threads, 1),
                               .is_main = record->tid == pid,
                               .is_alive = record->born_ns,
                               .lived_ns =
                                   amount(record->lived_ns) +
                                   (record->born_ns ? MAX(end_ns - (double)record->born_ns, 0) : 0),
                               .user_ns = cpu_ns - system_ns,
                               .system_ns = system_ns,
                               .ready_ns = amount(record->ready_ns),
                               .used_before_ns = amount(record->used_before_ns),
                               .ready_before_ns = amount(record->ready_before_ns)};
    memcpy(life.name, record->name, sizeof record->name);
    return life;
}

static void read_records(struct arena *arena, struct lives *lives, size_t writer,
                         struct map *by_tid) {
    const struct image *image = lives->files[writer]->image;
    double end_ns = lives_last_moment(lives);
    FOR_EACH (optional, image->optionals) {
        struct life_record record;
        if (optional->type != RECORD_LIFE)
            continue;
        optional_copy(image, optional, &record, sizeof record);
        if (record.generation != image->header.generation)
            continue;
        struct thread_life life = life_of(&record, end_ns, image->header.identity.pid);
        uint32_t index = writer == OF_RECORDER ? NONE
                         : record.same_as      ? map_get(&lives->by_id[OF_RECORDER], record.same_as)
                                               : map_get(by_tid, (uint32_t)record.tid);
        if (index == NONE) {
            index = (uint32_t)lives->threads.count;
            life.is_takts = writer == OF_WATCHER && !life.is_main;
            *ARRAY_PUSH(arena, lives->threads) = life;
        } else {
            struct thread_life *same = &lives->threads.items[index];
            /* The watcher may have counted from before the recorder was loaded. */
            bool is_first = life.is_main && record.generation == 0;
            same->watched_cpu_ns +=
                cpu_of(&life) - is_first * MAX(same->used_before_ns - life.used_before_ns, 0);
            same->watched_ready_ns +=
                life.ready_ns - is_first * MAX(same->ready_before_ns - life.ready_before_ns, 0);
            if (!*same->name)
                memcpy(same->name, life.name, sizeof life.name);
        }
        struct thread_life *own = &lives->threads.items[index];
        if (record.stack && record.tid == own->tid && record.stack_ns >= own->latest.seen_ns)
            own->latest = (struct latest_stack){writer,
                                                record.stack,
                                                record.stack_ns,
                                                record.waiting_since_ns,
                                                record.longest_ms * INT64_C(1000000),
                                                record.holder};
        map_put(arena, &lives->by_id[writer], record.id, index);
        if (writer == OF_RECORDER)
            map_put(arena, by_tid, (uint32_t)record.tid, index);
    }
}

struct thread_life *lives_owner(const struct lives *lives, size_t writer,
                                const struct image_frame *frame) {
    uint32_t index = map_get(&lives->by_id[writer], frame->life);
    return &lives->threads.items[index == NONE ? 0 : index];
}

static double period_of(const struct lives *lives, size_t writer) {
    return amount(lives->files[writer]->image->header.sampling.period_ns);
}

static void note_libraries(struct arena *arena, struct lives *lives, size_t writer) {
    enum {
        PROGRAMS,
        LIBCS,
        MPIS
    };
    const struct image *image = lives->files[writer]->image;
    uint8_t *owners = arena_alloc(arena, image->modules.count, 1);
    for (size_t i = 0; i < image->modules.count; i++) {
        const char *file = basename(image->modules.items[i].path);
        owners[i] = patterns_match(UNDER_MPI, file)                         ? MPIS
                    : patterns_match(LIBC_FILES ",libtakt*,libasan*", file) ? LIBCS
                                                                            : PROGRAMS;
    }
    FOR_EACH (frame, image->frames) {
        if (frame->parent == NONE || frame->module >= FIRST_STACK_MARK)
            continue;
        struct thread_life *life = lives_owner(lives, writer, frame);
        life->runs_mpi |= owners[frame->module] == MPIS;
        life->runs_program |= owners[frame->module] == PROGRAMS;
    }
    arena_free(owners);
}

static void add_up_stacks(struct lives *lives, size_t writer) {
    FOR_EACH (frame, lives->files[writer]->image->frames) {
        if (!frame->count && !frame->blocked_us)
            continue;
        struct thread_life *life = lives_owner(lives, writer, frame);
        double blocked_ns = 1000 * (double)frame->blocked_us;
        enum wait_kind kind = wait_kind_of(frame);
        if (is_takts_wait(lives->files[writer]->image, frame)) {
            life->takts_wait_ns += blocked_ns;
            continue;
        }
        life->sampled_ns += (double)frame->count * period_of(lives, writer);
        life->kernel_sampled_ns += frame->kernel_count * period_of(lives, writer);
        *(kind == WAIT_CPU ? &life->preempted_ns : &life->blocked_ns) += blocked_ns;
        life->working_wait_ns +=
            kind == WAIT_FILE || kind == WAIT_MUTEX || kind == WAIT_GIL ? blocked_ns : 0;
        life->sleep_ns += kind == WAIT_SLEEP ? blocked_ns : 0;
    }
}

static double scale_for(double sampled_ns, double exact_ns, double most, double slack_ns) {
    return sampled_ns > 0 ? MIN(exact_ns, most * sampled_ns + slack_ns) / sampled_ns : 0;
}

static void settle(struct thread_life *life, bool has_ended) {
    double cpu_ns = cpu_of(life);
    if (!has_ended && life->watched_cpu_ns > cpu_ns) {
        life->system_ns = cpu_ns > 0 ? life->system_ns / cpu_ns * life->watched_cpu_ns : 0;
        life->user_ns = (cpu_ns = life->watched_cpu_ns) - life->system_ns;
    }
    life->lived_ns = MAX(life->lived_ns, cpu_ns);
    life->ready_ns =
        MAX(MAX(life->ready_ns, life->watched_ready_ns) + life->takts_wait_ns, life->preempted_ns);
    life->ready_ns = MIN(life->ready_ns, life->lived_ns - cpu_ns);
    life->preempted_scale = scale_for(life->preempted_ns, life->ready_ns, MOST_SCALE, 0);
    life->spread_ready_ns = MAX(life->ready_ns - life->preempted_scale * life->preempted_ns, 0);
    double off_ns = life->lived_ns - cpu_ns - life->ready_ns;
    life->cpu_scale =
        scale_for(life->sampled_ns, cpu_ns, MOST_SCALE, CPU_SLACK_NS * (double)life->threads);
    double most = off_ns - life->blocked_ns <= cpu_ns ? MOST_SCALE_IF_STOLEN : MOST_SCALE;
    life->blocked_scale = scale_for(life->blocked_ns, off_ns, most, BLOCKED_SLACK_NS);
    double unseen = cpu_ns > 0 ? MAX(1 - life->cpu_scale * life->sampled_ns / cpu_ns, 0) : 1;
    states_add_one(&life->unseen, IN_USER, whole_number(unseen * life->user_ns));
    states_add_one(&life->unseen, IN_KERNEL, whole_number(unseen * life->system_ns));
    states_add_one(&life->unseen, IN_READY, whole_number(unseen * life->spread_ready_ns));
    states_add_one(&life->unseen, IN_OTHER,
                   whole_number(MAX(off_ns - life->blocked_scale * life->blocked_ns, 0)));
}

static bool seems_idle(const struct lives *lives, const struct thread_life *life,
                       double longest_ns) {
    double work_ns = cpu_of(life) + life->working_wait_ns + (life->is_main ? life->sleep_ns : 0);
    if (life->is_main && !lives->has_children)
        return false;
    return work_ns <
               MIN(IDLE_WORK_NS + IDLE_SHARE * life->lived_ns, IDLE_MOST_SHARE * longest_ns) &&
           life->ready_ns < IDLE_MOST_READY * longest_ns;
}

/* Of the threads that only the watcher has seen, takt's own have its name, unless they had
 * hardly begun. */
static bool is_takts(const struct thread_life *life) {
    return is_takts_thread_name(life->name) ||
           (life->sampled_ns == 0 && cpu_of(life) < TAKTS_JOB_NS * (double)life->threads &&
            life->blocked_ns < TAKTS_WAIT_NS * (double)life->threads);
}

/* Many threads that each do little can together do much. */
static void find_idle(struct lives *lives) {
    double longest_ns = 0;
    double all_ns = 0;
    double idle_ns = 0;
    FOR_EACH (life, lives->threads)
        longest_ns = MAX(longest_ns, life->lived_ns);
    FOR_EACH (life, lives->threads) {
        life->is_takts = life->is_takts && is_takts(life);
        life->is_idle = life->is_takts || seems_idle(lives, life, longest_ns);
        all_ns += cpu_of(life);
        idle_ns +=
            life->is_idle && !life->is_main && cpu_of(life) > TRIVIAL_WORK_NS ? cpu_of(life) : 0;
    }
    FOR_EACH (life, lives->threads)
        if (idle_ns > ALL_IDLE_WORK_NS + ALL_IDLE_SHARE * MAX(all_ns, longest_ns) &&
            cpu_of(life) > TRIVIAL_WORK_NS)
            life->is_idle = life->is_takts;
    FOR_EACH (life, lives->threads)
        life->is_idle |= !life->is_main && life->runs_mpi && !life->runs_program &&
                         lives->is_rank && cpu_of(life) < IDLE_MOST_READY * longest_ns;
}

void lives_read(struct arena *arena, struct lives *lives) {
    const struct loaded *own = lives->files[OF_RECORDER];
    struct map by_tid = {0};
    for (size_t writer = 0; writer < WRITERS; writer++) {
        if (!lives->files[writer])
            continue;
        const struct process_header *header = &lives->files[writer]->image->header;
        lives->has_children |= header->watch.has_children || header->totals.processes;
        lives->is_rank |= header->rank >= 0;
        read_records(arena, lives, writer, &by_tid);
    }
    for (size_t writer = 0; writer < WRITERS && lives->threads.count; writer++) {
        if (!lives->files[writer])
            continue;
        add_up_stacks(lives, writer);
        if (lives->threads.count > 1)
            note_libraries(arena, lives, writer);
    }
    FOR_EACH (life, lives->threads)
        settle(life, own && own->fate == FATE_ENDED);
    find_idle(lives);
    /* A thread that has regions is no helper. */
    for (size_t i = 0; own && i < own->image->threads.count; i++) {
        const struct image_thread *thread = &own->image->threads.items[i];
        uint32_t index = map_get(&by_tid, (uint32_t)thread->tid);
        if (index != NONE && thread->last_node != NONE &&
            own->image->nodes.items[thread->last_node].previous != NONE)
            lives->threads.items[index].is_idle = false;
    }
    FOR_EACH (life, lives->threads)
        lives->working += !life->is_idle;
    map_free(&by_tid);
}

void lives_free(struct lives *lives) {
    arena_free(lives->threads.items);
    for (size_t writer = 0; writer < WRITERS; writer++)
        map_free(&lives->by_id[writer]);
}

/* The samples say where kernel time was spent, and the kernel says how much there was. */
static double kernel_part(const struct thread_life *life, double own) {
    double exact = MIN(life->system_ns / MAX(cpu_of(life), 1), 1);
    double sampled = life->kernel_sampled_ns / life->sampled_ns;
    return sampled >= exact ? own * (sampled > 0 ? exact / sampled : 0)
                            : own + (1 - own) * (exact - sampled) / (1 - sampled);
}

struct states lives_time_of(const struct lives *lives, size_t writer,
                            const struct image_frame *frame) {
    static const enum thread_state states_of_waits[WAIT_KINDS] = {
        [WAIT_OTHER] = IN_OTHER, [WAIT_FILE] = IN_IO,        [WAIT_PAGE] = IN_IO,
        [WAIT_STREAM] = IN_IO,   [WAIT_POLL] = IN_IO,        [WAIT_MUTEX] = IN_LOCK,
        [WAIT_JOIN] = IN_LOCK,   [WAIT_CONDITION] = IN_LOCK, [WAIT_SLEEP] = IN_SLEEP,
        [WAIT_CHILD] = IN_OTHER, [WAIT_SIGNAL] = IN_OTHER,   [WAIT_STOPPED] = IN_OTHER,
        [WAIT_CPU] = IN_READY,   [WAIT_GIL] = IN_LOCK};
    const struct thread_life *life = lives_owner(lives, writer, frame);
    struct states time = {0};
    if (is_takts_wait(lives->files[writer]->image, frame))
        return time;
    enum wait_kind kind = wait_kind_of(frame);
    double scale = kind == WAIT_CPU ? life->preempted_scale : life->blocked_scale;
    states_add_one(&time, states_of_waits[kind],
                   whole_number(1000 * (double)frame->blocked_us * scale));
    double cpu_ns = (double)frame->count * period_of(lives, writer) * life->cpu_scale;
    if (!(cpu_ns > 0))
        return time;
    double kernel_ns = cpu_ns * kernel_part(life, frame->kernel_count / (double)frame->count);
    states_add_one(&time, IN_USER, whole_number(MAX(cpu_ns - kernel_ns, 0)));
    states_add_one(&time, IN_KERNEL, whole_number(kernel_ns));
    states_add_one(&time, IN_READY, whole_number(life->spread_ready_ns * cpu_ns / cpu_of(life)));
    return time;
}
