#include "recorder/process/process.h"

#include "base/os/sandbox.h"
#include "base/text.h"
#include "recorder/process/join.h"
#include "recorder/process/thread.h"
#include "recorder/process/totals.h"
#include "recorder/process/usage.h"
#include "recorder/process/warn.h"
#include "store/files/stage.h"
#include "store/write/cpu_time.h"
#include "store/write/description.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    PEAK_GAP_NS = 10000000
};

static struct identity known_identity; /* Saves start-up a second read of /proc. */

/* Programs that set their title overwrite the environment's strings. */
static void keep_text(const char **text) {
    char *copy = *text ? pages_get(strlen(*text) + 1) : NULL;
    if (copy)
        *text = memcpy(copy, *text, strlen(*text) + 1);
}

static void note_birth(pid_t pid) {
    process->pid = pid;
    if (recorder.settings.sample == SAMPLE_ALWAYS)
        process->began_ns = clock_ns(CLOCK_MONOTONIC);
}

static void in_child(void) {
    /* For kernels and emulators without MADV_WIPEONFORK. Writing first saves a page fault. */
    if (__atomic_exchange_n(&process->pid, 0, __ATOMIC_RELAXED))
        memset(process, 0, sizeof *process);
    thread_forget();
    note_birth(getpid());
}

/* The process whose totals this one has joined has already asked the kernel. */
static void choose_place_and_clock(void) {
    struct process_header holder;
    bool joined = totals_join(&holder);
    enum clock_kind wanted = (enum clock_kind)recorder.settings.clock;
    if (recorder.settings.stage != STAGE_AUTO)
        recorder.staging = *recorder.folder && recorder.settings.stage == STAGE_ALWAYS;
    else if (*recorder.folder)
        recorder.staging = joined ? *holder.staged : stage_is_remote(recorder.folder);
    if (recorder.staging)
        stage_choose(recorder.stage);
    if (joined && wanted == CLOCK_KIND_AUTO && holder.clock == CLOCK_KIND_COUNTER)
        wanted = CLOCK_KIND_COUNTER;
    if (recorder.settings.output)
        recorder.clock = clock_choose(wanted);
}

static void set_up(void) {
    process = pages_get_unforked(sizeof *process);
    if (!process)
        return;
    warn_start();
    settings_read(&recorder.settings, warn_about_setting);
    keep_text(&recorder.settings.meta);
    keep_text(&recorder.settings.include);
    keep_text(&recorder.settings.exclude);
    keep_text(&recorder.settings.save_slow);
    if (recorder.settings.trace && !recorder.settings.output)
        warn_about_setting("a trace needs a profile to go in: set TAKT_OUTPUT, or use takt run");
    recorder.level = (int)recorder.settings.level;
    recorder.first_pid = getpid();
    join_run(&known_identity);
    choose_place_and_clock();
    note_birth(recorder.first_pid);
    if (join_is_first())
        process->used_before = cpu_time_of(RUSAGE_SELF);
    if (recorder.settings.output) {
        recorder.started = clock_anchor(recorder.clock);
        recorder.enabled = true;
    }
    thread_set_up();
    pthread_atfork(NULL, NULL, in_child);
}

bool recorder_start(void) {
    static enum {
        NOT_STARTED,
        STARTING,
        STARTED
    } stage;
    if (inside_recorder)
        return false;
    if (LIKELY(ACQUIRE(stage) == STARTED))
        return process;
    if (!environ) /* A preinit function: libc itself has not started. */
        return false;
    inside_recorder = true;
    if (!sandbox_is_active()) /* Before the first system call. */
        sandbox_inherit(secure_getenv(FILTERS_VARIABLE));
    struct signal_guard guard;
    signal_guard_begin(&guard);
    __typeof__(stage) expected = NOT_STARTED;
    if (__atomic_compare_exchange_n(&stage, &expected, STARTING, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_ACQUIRE)) {
        set_up();
        recorder_set_bound();
        PUBLISH(stage, STARTED);
    }
    while (ACQUIRE(stage) != STARTED)
        sched_yield();
    inside_recorder = false;
    signal_guard_end(&guard);
    return process;
}

/* Without whole-run sampling, the next program may well leave no trace of the process. */
bool process_is_counted_elsewhere(enum process_state state) {
    return LOAD(process->counted) ||
           (state == PROCESS_REPLACED &&
            (recorder.settings.sample == SAMPLE_ALWAYS || !LOAD(process->thread_count)));
}

static void describe(struct process_header *header) {
    pid_t pid = getpid();
    if (known_identity.pid != pid)
        identity_of(pid, &known_identity);
    header->identity = known_identity;
    header->group = (int32_t)syscall(SYS_getpgid, 0);
    header->is_rank = join_is_rank() && pid == recorder.first_pid;
    header->rank = recorder.rank;
    header->ranks = recorder.ranks;
    header->world = recorder.world;
    header->spawn = recorder.spawn;
    header->state = LOAD(process->state);
    header->counted_elsewhere = process_is_counted_elsewhere(header->state);
    header->clock = recorder.clock;
    header->sampling.period_ns = 1000000000 / recorder.settings.sample_rate;
    header->sampling.whole_run = recorder.settings.sample == SAMPLE_ALWAYS;
    header->traced = (uint64_t)recorder.settings.trace;
    header->pair_cost = clock_pair_cost(recorder.clock);
    header->budget = (uint64_t)recorder.settings.budget;
    header->recent[0] = clock_anchor(recorder.clock);
    bool from_start = recorder.settings.output && pid == recorder.first_pid;
    header->first = from_start ? recorder.started : header->recent[0];
    header->began_ticks = header->first.ticks;
    header->stopped_ticks = recorder.enabled ? 0 : header->began_ticks;
    struct utsname system;
    if (uname(&system) == 0)
        text_copy(header->host, sizeof header->host, system.nodename);
    text_copy(header->program, sizeof header->program, program_invocation_short_name);
}

bool process_open(void) {
    if (process->store.header || process->failed)
        return !process->failed;
    if (!recorder.clock)
        recorder.clock = clock_choose((enum clock_kind)recorder.settings.clock);
    struct process_header header = {0};
    describe(&header);
    usage_note(&header, true);
    process->store.stage = recorder.staging ? recorder.stage : NULL;
    int error = *recorder.folder ? store_open(&process->store, recorder.folder, &header) : 0;
    if (error) {
        char shown[256];
        say("cannot write to '%s': %s; process %d is left out of the profile",
            text_escape(recorder.folder, shown, sizeof shown), error_text(-error),
            header.identity.pid);
        totals_note_loss(-error);
    }
    if (!process->store.header && store_open(&process->store, NULL, &header) != 0) {
        say("out of memory; process %d records nothing", header.identity.pid);
        STORE(process->failed, true);
        return false;
    }
    store_settings_warnings();
    description_add_labels(&process->store, &process->chunks, recorder.settings.meta);
    /* A virtual machine is slow to name its CPU, and takt run's watcher does that anyway. */
    if (header.is_rank || (join_is_first() && !recorder.settings.sample_implied))
        description_add_cpu(&process->store, &process->chunks);
    process->peak_due_ns = header.recent[0].monotonic_ns + PEAK_GAP_NS;
    process_anchor();
    return true;
}

bool process_has_data(void) {
    if (process_header())
        return true;
    struct signal_guard guard;
    process_lock(&guard);
    bool open = process_open();
    process_unlock(&guard);
    return open;
}

void *process_reserve_in(struct chunk_list *chunks, enum record_type type, size_t size) {
    void *record = chunks_reserve(chunks, type, size);
    if (record || LOAD(process->store.header->full_errno))
        return record;
    struct signal_guard guard;
    process_lock(&guard);
    store_extend(&process->store, chunks, size);
    process_unlock(&guard);
    process_anchor();
    return chunks_reserve(chunks, type, size);
}

void process_anchor(void) {
    struct process_header *header = process_header();
    if (!header || __atomic_exchange_n(&process->anchoring, 1, __ATOMIC_ACQUIRE))
        return;
    uint32_t next = !header->latest;
    header->recent[next] = clock_anchor(recorder.clock);
    PUBLISH(header->latest, next);
    if (header->recent[next].monotonic_ns >= process->peak_due_ns) {
        process->peak_due_ns = header->recent[next].monotonic_ns + PEAK_GAP_NS;
        usage_note(header, false);
    }
    PUBLISH(process->anchoring, 0);
}

void process_set_rank(int32_t rank, uint32_t ranks) {
    struct signal_guard guard;
    process_lock(&guard);
    recorder.rank = rank;
    recorder.ranks = ranks;
    if (process->store.header) {
        STORE(process->store.header->rank, rank);
        STORE(process->store.header->ranks, ranks);
        usage_note(process->store.header, true);
    }
    process_unlock(&guard);
}
