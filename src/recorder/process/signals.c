#include "recorder/process/signals.h"

#include "recorder/process/process.h"
#include "recorder/process/write_back.h"
#include "store/signals.h"
#include "store/write/cpu_time.h"

#include <errno.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static bool is_recording(void) {
    return process && *recorder.folder && !process_is_borrowed() && recorder_start() &&
           !process_is_on_signal_stack();
}

/* A program may send one signal to one process without end, so a repeat takes no more room. */
static void add(struct signal_record made) {
    made.monotonic_ns = clock_ns(CLOCK_MONOTONIC);
    struct signal_guard guard;
    process_lock(&guard);
    struct signal_record *record = process->last_signal;
    if (record && made.event != SIGNAL_KILLED_CHILD && record->event == made.event &&
        record->pid == made.pid && record->signal == made.signal) {
        STORE(record->monotonic_ns, made.monotonic_ns);
        STORE(record->used.user_ns, made.used.user_ns);
        STORE(record->used.system_ns, made.used.system_ns);
    } else if (process_open() &&
               (record = process_reserve((enum record_type)RECORD_SIGNAL, sizeof *record))) {
        made.record = record->record;
        *record = made;
        chunks_publish(&process->chunks);
        process->last_signal = record;
    }
    process_unlock(&guard);
}

/* The kernel has three clocks for a process. Two count ticks, and only say how to split the third.
 */
static struct cpu_time time_used_by(pid_t pid) {
    enum {
        ALL_TICKS,
        USER_TICKS,
        EXACT
    };
    uint32_t clocks = ~(uint32_t)pid << 3;
    int64_t user_ticks_ns = clock_ns((clockid_t)(clocks | USER_TICKS));
    int64_t all_ticks_ns = clock_ns((clockid_t)(clocks | ALL_TICKS));
    int64_t exact_ns = clock_ns((clockid_t)(clocks | EXACT));
    return cpu_time_split(exact_ns, (struct cpu_time){user_ticks_ns, all_ticks_ns - user_ticks_ns});
}

/* A signal to a child that is dead, and not yet waited for, succeeds too. */
static bool can_be_ended(pid_t target) {
    siginfo_t info = {0};
    if (target > 0)
        syscall(SYS_waitid, P_PID, target, &info, WEXITED | WNOHANG | WNOWAIT, NULL);
    return !info.si_pid && syscall(SYS_kill, target, 0) == 0;
}

void signals_note_sending(pid_t target, int number) {
    int saved_errno = errno;
    bool asks_to_end =
        number == SIGTERM || number == SIGKILL || number == SIGINT || number == SIGHUP;
    if (asks_to_end && target >= -INT32_MAX && is_recording() && target != getpid() &&
        can_be_ended(target)) {
        if (target > 0)
            add((struct signal_record){.event = SIGNAL_SENT,
                                       .pid = target,
                                       .signal = number,
                                       .used = time_used_by(target)});
        else
            add((struct signal_record){.event = SIGNAL_SENT_TO_GROUP,
                                       .pid = target ? -target : (pid_t)syscall(SYS_getpgid, 0),
                                       .signal = number});
    }
    errno = saved_errno;
}

void signals_note_death(pid_t child, int number) {
    int saved_errno = errno;
    if (is_recording()) {
        add((struct signal_record){.event = SIGNAL_KILLED_CHILD, .pid = child, .signal = number});
        write_back_for_child(child);
    }
    errno = saved_errno;
}
