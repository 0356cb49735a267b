#include "watcher/waits.h"

#include "base/text.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>

enum {
    CALL_IO_URING_ENTER = 426,
    CALL_CLONE3 = 435,
    CALL_OPENAT2 = 437,
    CALL_EPOLL_PWAIT2 = 441,
    CALL_FUTEX_WAITV = 449,
    CALL_FUTEX_WAIT = 455,
    LOCK_PI2 = 13,
};

/* What a call's arguments say. */
enum form {
    PLAIN,
    ON_FD,       /* The first is a descriptor. */
    ON_PATH,     /* The first is a path, */
    ON_PATH_AT,  /* or the second. */
    COUNT_FIRST, /* With no descriptors to wait for, it is a sleep. */
    COUNT_SECOND,
};

#define ROW(name, kind, form) {SYS_##name, kind, form},
#define FD(name) ROW(name, WAIT_FILE, ON_FD)
#define PATH(name) ROW(name, WAIT_FILE, ON_PATH)
#define PATH_AT(name) ROW(name, WAIT_FILE, ON_PATH_AT)

/* clang-format off */
static const struct known_call {
    long number;
    enum wait_kind kind;
    enum form form;
} calls[] = {
    FD(read) FD(write) FD(pread64) FD(pwrite64) FD(readv) FD(writev) FD(preadv) FD(pwritev)
    FD(preadv2) FD(pwritev2) FD(fsync) FD(fdatasync) FD(syncfs) FD(sync_file_range) FD(close)
    FD(ioctl) FD(ftruncate) FD(fallocate) FD(fstat) FD(fstatfs) FD(getdents64) FD(lseek)
    FD(readahead) FD(fadvise64) FD(sendfile) FD(splice) FD(tee) FD(vmsplice) FD(copy_file_range)
    FD(accept) FD(accept4) FD(connect) FD(recvfrom) FD(recvmsg) FD(recvmmsg) FD(sendto) FD(sendmsg)
    FD(sendmmsg) FD(mq_timedreceive) FD(mq_timedsend) FD(fchmod) FD(fchown) FD(fcntl)
    PATH(statfs) PATH(truncate) PATH(chdir) PATH(getxattr) PATH(lgetxattr) PATH(execve)
    PATH_AT(openat) PATH_AT(newfstatat) PATH_AT(statx) PATH_AT(faccessat) PATH_AT(mkdirat)
    PATH_AT(unlinkat) PATH_AT(renameat) PATH_AT(renameat2) PATH_AT(readlinkat) PATH_AT(linkat)
    PATH_AT(fchmodat) PATH_AT(utimensat) {CALL_OPENAT2, WAIT_FILE, ON_PATH_AT},
    ROW(sync, WAIT_FILE, PLAIN) ROW(msync, WAIT_FILE, PLAIN) ROW(io_getevents, WAIT_FILE, PLAIN)
    ROW(io_submit, WAIT_FILE, PLAIN) {CALL_IO_URING_ENTER, WAIT_POLL, PLAIN},
    ROW(msgrcv, WAIT_STREAM, PLAIN) ROW(msgsnd, WAIT_STREAM, PLAIN)
    ROW(ppoll, WAIT_POLL, COUNT_SECOND) ROW(pselect6, WAIT_POLL, COUNT_FIRST)
    ROW(epoll_pwait, WAIT_POLL, PLAIN) {CALL_EPOLL_PWAIT2, WAIT_POLL, PLAIN},
    ROW(flock, WAIT_MUTEX, PLAIN) ROW(semop, WAIT_CONDITION, PLAIN)
    ROW(semtimedop, WAIT_CONDITION, PLAIN) {CALL_FUTEX_WAITV, WAIT_CONDITION, PLAIN},
    {CALL_FUTEX_WAIT, WAIT_CONDITION, PLAIN},
    ROW(nanosleep, WAIT_SLEEP, PLAIN) ROW(clock_nanosleep, WAIT_SLEEP, PLAIN)
    ROW(restart_syscall, WAIT_SLEEP, PLAIN)
    ROW(wait4, WAIT_CHILD, PLAIN) ROW(waitid, WAIT_CHILD, PLAIN) ROW(clone, WAIT_CHILD, PLAIN)
    {CALL_CLONE3, WAIT_CHILD, PLAIN},
    ROW(rt_sigsuspend, WAIT_SIGNAL, PLAIN) ROW(rt_sigtimedwait, WAIT_SIGNAL, PLAIN)
#ifdef __x86_64__
    PATH(open) PATH(creat) PATH(stat) PATH(lstat) PATH(access) PATH(mkdir) PATH(rmdir) PATH(unlink)
    PATH(rename) PATH(readlink) PATH(link) PATH(chmod) FD(getdents)
    ROW(poll, WAIT_POLL, COUNT_SECOND) ROW(select, WAIT_POLL, COUNT_FIRST)
    ROW(epoll_wait, WAIT_POLL, PLAIN) ROW(vfork, WAIT_CHILD, PLAIN) ROW(pause, WAIT_SIGNAL, PLAIN)
#endif
};
/* clang-format on */

/* A contended mutex holds 2, in glibc as in most other code, and a read-write lock 2 or 3. A join
 * waits on a word that holds the thread's id. */
static enum wait_kind kind_of_futex(const struct watched *process, const uint64_t *arguments) {
    int operation = (int)arguments[1] & FUTEX_CMD_MASK;
    uint32_t value = (uint32_t)arguments[2];
    if (operation == FUTEX_LOCK_PI || operation == LOCK_PI2 || value == 2 ||
        (value == 3 && operation == FUTEX_WAIT_BITSET) || value & FUTEX_WAITERS)
        return WAIT_MUTEX;
    return process_thread(process, (int32_t)value) ? WAIT_JOIN : WAIT_CONDITION;
}

static void name_descriptor(const struct task *task, uint64_t fd, struct wait *wait) {
    char *name = wait->name;
    if (!task_read_link(task, fd, name, sizeof wait->name))
        return;
    if (*name == '/') {
        /* A terminal's wait can be interrupted, and a disk's cannot. */
        bool is_stream = task->state == 'S' && patterns_match("/dev/*", name);
        wait->kind = is_stream ? WAIT_STREAM : WAIT_FILE;
        return;
    }
    /* The number in "pipe:[7]" would make each pipe a name of its own. */
    bool is_timer = strstr(name, "[timerfd]");
    const char *kind = strncmp(name, "anon_inode:", 11) == 0 ? name + 11 + (name[11] == '[') : name;
    size_t length = strcspn(kind, ":]");
    memmove(name, kind, length);
    name[is_timer ? 0 : length] = 0;
    wait->kind = is_timer ? WAIT_SLEEP : WAIT_STREAM;
}

static void apply(const struct known_call *known, const struct watched *process,
                  const struct task *task, const uint64_t *arguments, struct wait *wait) {
    wait->kind = known->kind;
    if (known->form == ON_FD) {
        name_descriptor(task, arguments[0], wait);
    } else if (known->form == ON_PATH || known->form == ON_PATH_AT) {
        if (!memory_read_text(&process->memory, arguments[known->form == ON_PATH_AT], wait->name,
                              sizeof wait->name))
            *wait->name = 0;
    } else if (known->form != PLAIN && !(uint32_t)arguments[known->form == COUNT_SECOND]) {
        wait->kind = WAIT_SLEEP;
    }
}

void wait_find(const struct watched *process, const struct task *task, const struct task_call *call,
               struct wait *wait) {
    const uint64_t *arguments = call->arguments;
    wait->kind = WAIT_OTHER;
    wait->lock = 0;
    wait->other = (struct lock_wait){0};
    *wait->name = 0;
    if (task->state == 'T' || task->state == 't') {
        wait->kind = WAIT_STOPPED;
    } else if (call->number < 0) {
        wait->kind = WAIT_PAGE;
    } else if (call->number == SYS_futex) {
        wait->kind = kind_of_futex(process, arguments);
        wait->lock = arguments[0] & 0xfff;
        wait->other = (struct lock_wait){wait->kind == WAIT_MUTEX ? arguments[0] : 0,
                                         wait->kind == WAIT_JOIN ? (int32_t)arguments[2] : 0};
    } else if (call->number == SYS_fcntl &&
               ((int)arguments[1] == F_SETLKW || (int)arguments[1] == F_OFD_SETLKW)) {
        wait->kind = WAIT_MUTEX;
    } else {
        for (size_t i = 0; i < COUNT_OF(calls); i++)
            if (calls[i].number == call->number)
                apply(&calls[i], process, task, arguments, wait);
    }
}

/* In any other kind of lock, that word is most unlikely to be the id of one of its threads. */
int32_t wait_holder(const struct watched *process, struct lock_wait wait) {
    pthread_mutex_t mutex;
    if (!wait.mutex || !memory_read(&process->memory, wait.mutex, &mutex, sizeof mutex))
        return wait.joined;
    return process_thread(process, mutex.__data.__owner) ? mutex.__data.__owner : 0;
}
