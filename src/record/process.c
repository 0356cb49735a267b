#include "record/process.h"

#include "base/text.h"
#include "record/control.h"
#include "record/hooks.h"
#include "record/thread.h"
#include "record/warn.h"
#include "store/folder.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

struct recorder recorder;
struct process *process;

static struct identity known_identity; /* Saves start-up a second read of /proc. */

/* Set while this thread is starting the recorder or holds its lock, in case a wrapper of the
 * program's around something that takt calls, such as malloc, calls takt in turn. */
static THREAD_LOCAL bool inside;

/* Adds a variable without malloc, and without freeing what another thread may be reading. */
static void announce_run(void) {
    size_t count = 0;
    while (environ[count])
        count++;
    const char prefix[] = RUN_VARIABLE "=";
    size_t room = sizeof prefix + strlen(recorder.folder) + 32;
    char **list = pages_get((count + 2) * sizeof *list + room);
    if (!list)
        return;
    char *entry = (char *)(list + count + 2);
    settings_describe_run(stpcpy(entry, prefix), room - sizeof prefix, false,
                          recorder.settings.output, recorder.folder);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], prefix, sizeof prefix - 1) != 0)
            list[kept++] = environ[i];
    list[kept] = entry;
    PUBLISH(environ, list);
}

static void start_run(const char *output) {
    identity_of(recorder.first_pid, &known_identity);
    struct run_header run = {.start = file_start_of(RUN_MAGIC, sizeof run),
                             .owner =
                                 identity_outermost_with(known_identity, "TAKT_OUTPUT", output)};
    bool moved = false;
    int error = folder_absolute(recorder.folder, output);
    if (!error)
        error = folder_claim(recorder.folder, &run, &moved);
    char shown[2][256];
    text_escape(output, shown[0], sizeof shown[0]);
    if (error) {
        *recorder.folder = 0;
        say("cannot write a profile to '%s': %s", shown[0], error_text(-error));
        return;
    }
    if (moved)
        say("'%s' holds an earlier profile, so this run is recorded in '%s'", shown[0],
            text_escape(recorder.folder, shown[1], sizeof shown[1]));
    announce_run();
}

/* Programs that set their title overwrite the environment's strings. */
static void keep_text(const char **text) {
    char *copy = *text ? pages_get(strlen(*text) + 1) : NULL;
    if (copy)
        *text = memcpy(copy, *text, strlen(*text) + 1);
}

/* For kernels and emulators without MADV_WIPEONFORK. */
static void wipe_in_child(void) {
    if (process->store.header || process->lock)
        memset(process, 0, sizeof *process);
    thread_forget();
}

static void set_up(void) {
    process = pages_get_unforked(sizeof *process);
    if (!process)
        return;
    warn_start();
    settings_read(&recorder.settings, warn_about_setting);
    keep_text(&recorder.settings.include);
    keep_text(&recorder.settings.exclude);
    keep_text(&recorder.settings.save_slow);
    if (recorder.settings.trace && !recorder.settings.output)
        warn_about_setting("a trace needs a profile to go in: set TAKT_OUTPUT, or use takt run");
    recorder.level = (int)recorder.settings.level;
    recorder.rank = identity_rank();
    recorder.first_pid = getpid();
    const char *output = recorder.settings.output;
    const char *joined = output ? settings_joined_run(output, &recorder.supervised) : NULL;
    if (joined) {
        text_copy(recorder.folder, sizeof recorder.folder, joined);
    } else {
        say_settings_warnings();
        if (output)
            start_run(output);
    }
    if (output) {
        recorder.clock = clock_choose((enum clock_kind)recorder.settings.clock);
        recorder.started = clock_anchor(recorder.clock);
        recorder.enabled = true;
    }
    thread_set_up();
    pthread_atfork(NULL, NULL, wipe_in_child);
}

bool recorder_start(void) {
    static enum {
        NOT_STARTED,
        STARTING,
        STARTED
    } stage;
    if (inside)
        return false;
    if (LIKELY(ACQUIRE(stage) == STARTED))
        return process;
    if (!environ) /* A preinit function: libc itself has not started. */
        return false;
    inside = true;
    struct shield shield;
    shield_raise(&shield);
    __typeof__(stage) expected = NOT_STARTED;
    if (__atomic_compare_exchange_n(&stage, &expected, STARTING, false, __ATOMIC_ACQUIRE,
                                    __ATOMIC_ACQUIRE)) {
        set_up();
        control_set_bound();
        PUBLISH(stage, STARTED);
    }
    while (ACQUIRE(stage) != STARTED)
        sched_yield();
    inside = false;
    shield_lower(&shield);
    return process;
}

void process_lock(struct shield *shield) {
    inside = true;
    shield_raise(shield);
    lock_take(&process->lock);
}

void process_unlock(const struct shield *shield) {
    lock_release(&process->lock);
    inside = false;
    shield_lower(shield);
}

struct process_header *process_header(void) {
    return process ? ACQUIRE(process->store.header) : NULL;
}

static void describe(struct process_header *header) {
    pid_t pid = getpid();
    if (known_identity.pid != pid)
        identity_of(pid, &known_identity);
    header->identity = known_identity;
    header->rank = recorder.rank;
    header->ranks = recorder.ranks;
    header->state = LOAD(recorder.exiting_pid) == pid ? PROCESS_EXITED : PROCESS_RUNNING;
    header->clock = recorder.clock;
    header->sampling.period_ns = 1000000000 / recorder.settings.sample_rate;
    header->sampling.whole_run = recorder.settings.sample == SAMPLE_ALWAYS;
    header->traced = (uint64_t)recorder.settings.trace;
    header->pair_cost = clock_pair_cost(recorder.clock);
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
    int error = *recorder.folder ? store_open(&process->store, recorder.folder, &header) : 0;
    if (error) {
        char shown[256];
        say("cannot write to '%s': %s; process %d is left out of the profile",
            text_escape(recorder.folder, shown, sizeof shown), error_text(-error),
            header.identity.pid);
    }
    if (!process->store.header && store_open(&process->store, NULL, &header) != 0) {
        say("out of memory; process %d records nothing", header.identity.pid);
        STORE(process->failed, true);
        return false;
    }
    store_settings_warnings();
    process_anchor();
    return true;
}

void *process_reserve(enum record_type type, size_t size) {
    void *record = arena_reserve(&process->arena, type, size);
    if (!record && store_extend(&process->store, &process->arena, size))
        record = arena_reserve(&process->arena, type, size);
    return record;
}

void process_anchor(void) {
    struct process_header *header = process_header();
    if (!header || __atomic_exchange_n(&process->anchoring, 1, __ATOMIC_ACQUIRE))
        return;
    uint32_t next = !header->latest;
    header->recent[next] = clock_anchor(recorder.clock);
    PUBLISH(header->latest, next);
    PUBLISH(process->anchoring, 0);
}

void process_set_rank(int32_t rank, uint32_t ranks) {
    struct shield shield;
    process_lock(&shield);
    recorder.rank = rank;
    recorder.ranks = ranks;
    if (process->store.header) {
        STORE(process->store.header->rank, rank);
        STORE(process->store.header->ranks, ranks);
    }
    process_unlock(&shield);
}

void process_set_state(enum process_state state) {
    struct process_header *header = process_header();
    /* The child of a vfork shares this memory, but is another process. */
    if (!header || header->identity.pid != getpid())
        return;
    int saved_errno = errno;
    thread_note_name();
    if (!inside)
        OBSERVE(at_end(state == PROCESS_EXITED));
    process_anchor();
    PUBLISH(header->state, state);
    errno = saved_errno;
}

static void note_exit(void) {
    STORE(recorder.exiting_pid, getpid());
    process_set_state(PROCESS_EXITED);
}

__attribute__((constructor)) static void at_load(void) {
    int saved_errno = errno;
    hooks_set_up();
    if (recorder_start() && *recorder.folder)
        at_quick_exit(note_exit);
    errno = saved_errno;
}

/* Nothing is unmapped, so other threads and later destructors go on recording. */
__attribute__((destructor)) static void at_exit(void) {
    note_exit();
}
