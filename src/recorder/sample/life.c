#include "recorder/sample/life.h"

#include "base/digits.h"
#include "base/os/proc.h"
#include "base/perf/clock_event.h"
#include "recorder/process/process.h"
#include "recorder/sample/state.h"
#include "store/write/cpu_time.h"

#include <sys/prctl.h>

enum {
    LEAST_OFF_CPU_NS = 5000000, /* Less is not worth a look into /proc. */
    LONG_LIFE_NS = 50000000,
    MOST_SEPARATE = 256, /* Further records are shared by threads that run one after another. */
};

static bool is_kept(void) {
    return recorder.settings.sample == SAMPLE_ALWAYS;
}

static void note_use(const struct life *life, struct cpu_time now) {
    struct cpu_time own = cpu_time_since(life->before, now);
    STORE(life->record->used.user_ns, life->used.user_ns + own.user_ns);
    STORE(life->record->used.system_ns, life->used.system_ns + own.system_ns);
}

static void publish(const struct life *life) {
    struct life_record *record = life->record;
    if (!record)
        return;
    STORE(record->used_before_ns, cpu_time_total(life->before));
    STORE(record->ready_before_ns, life->ready_before_ns);
    STORE(record->born_ns, life->born_ns);
    STORE(record->threads, life->threads);
    STORE(record->lived_ns, life->lived_ns);
    STORE(record->ready_ns, life->ready_ns);
    STORE(record->generation, LOAD(process->store.header->generation));
    note_use(life, life->before);
}

void life_begin(struct life *life) {
    life->threads++;
    life->born_ns = clock_ns(CLOCK_MONOTONIC);
    life->before = (struct cpu_time){0};
    life->ready_before_ns = 0;
    life->ready_unknown = false;
    life->cursor_at = 0;
    if (life->record) {
        STORE(life->record->sampled_ns, 0);
        STORE(life->record->stack, 0);
        STORE(life->record->cursor_at, 0);
    }
    publish(life);
}

static int64_t kernels_ready_ns(int32_t tid) {
    char path[64];
    char text[64];
    stpcpy(digits_put(stpcpy(path, "/proc/self/task/"), (uint32_t)tid), "/schedstat");
    read_text_file(path, text, sizeof text);
    const char *second = strchr(text, ' ');
    return second ? (int64_t)digits_read(second + 1) : 0;
}

void life_restart(struct life *life, struct cpu_time before, bool is_young, int32_t lone_tid) {
    /* A young process with no file may be one of thousands, and is spared the look into /proc. */
    bool reads = is_kept() && lone_tid && (life->record || !is_young);
    *life = (struct life){life->record,
                          1,
                          .ready_unknown = !is_young && !reads,
                          .ready_before_ns = reads ? kernels_ready_ns(lone_tid) : 0,
                          .before = before,
                          .cursor_at = life->cursor_at};
    life->born_ns = clock_ns(CLOCK_MONOTONIC);
    publish(life);
}

void life_store(struct life *life, int32_t tid) {
    if (!life->record && is_kept() && process_header()) {
        struct signal_guard guard;
        signal_guard_lock(&guard, &process->lock);
        life->record = store_reserve(&process->store, &sampling->life_chunks,
                                     (enum record_type)RECORD_LIFE, sizeof *life->record);
        signal_guard_unlock(&guard, &process->lock);
        if (!life->record)
            return;
        life->record->id = ++sampling->life_count;
        publish(life);
        chunks_publish(&sampling->life_chunks);
    }
    if (life->record) {
        STORE(life->record->tid, tid);
        STORE(life->record->cursor_at, life->cursor_at);
    }
}

struct cpu_time life_read_clocks(int32_t tid) {
    int64_t user_ns = clock_ns(cpu_clock_of(tid, CPU_CLOCK_USER));
    int64_t both_ns = clock_ns(cpu_clock_of(tid, CPU_CLOCK_USER_AND_SYSTEM));
    return cpu_time_split(clock_ns(cpu_clock_of(tid, CPU_CLOCK_ALL)),
                          (struct cpu_time){user_ns, both_ns - user_ns});
}

/* The watcher reads this too, but not at the thread's last moment. */
static int64_t read_ready(const struct life *life, int32_t tid, struct cpu_time now) {
    int64_t off_ns = clock_ns(CLOCK_MONOTONIC) - life->born_ns -
                     cpu_time_total(cpu_time_since(life->before, now));
    if (life->ready_unknown || off_ns < LEAST_OFF_CPU_NS)
        return 0;
    int64_t ready_ns = kernels_ready_ns(tid) - life->ready_before_ns;
    return MIN(MAX(ready_ns, 0), off_ns);
}

void life_measure(struct life *life, int32_t tid, bool is_self) {
    struct cpu_time now = life->record ? life_read_clocks(tid) : (struct cpu_time){0};
    if (!cpu_time_total(now))
        return;
    note_use(life, now);
    if (is_self) {
        prctl(PR_GET_NAME, life->record->name);
        STORE(life->record->ready_ns, life->ready_ns + read_ready(life, tid, now));
    }
}

void life_end(struct life *life, int32_t tid, bool is_self) {
    int64_t lived_ns = clock_ns(CLOCK_MONOTONIC) - life->born_ns;
    if (life->record) {
        life_measure(life, tid, is_self);
        life->used = life->record->used;
        life->ready_ns = life->record->ready_ns;
    } else if (is_kept() && is_self) {
        struct cpu_time own = cpu_time_since(life->before, life_read_clocks(tid));
        life->used.user_ns += own.user_ns;
        life->used.system_ns += own.system_ns;
    }
    life->lived_ns += lived_ns;
    life->born_ns = 0;
    publish(life);
    if (life->record && lived_ns >= LONG_LIFE_NS && sampling->life_count < MOST_SEPARATE)
        *life = (struct life){0};
}

void life_note_sample(const struct life *life, int64_t cpu_ns, struct cpu_time ticked) {
    if (!life->record)
        return;
    note_use(life, cpu_time_split(cpu_ns, ticked));
    STORE(life->record->sampled_ns, cpu_ns);
}

void life_note_stack(const struct life *life, uint32_t entry, int64_t now_ns) {
    if (!life->record)
        return;
    STORE(life->record->stack, entry);
    STORE(life->record->stack_ns, now_ns);
}
