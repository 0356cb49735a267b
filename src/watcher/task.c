#include "watcher/task.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct task task_of(int folder_fd, int32_t tid, int64_t *spare_fds) {
    return (struct task){folder_fd, tid, -1, -1, spare_fds, .state = 'R'};
}

static void close_kept(struct task *task, int *fd) {
    if (*fd < 0)
        return;
    close(*fd);
    *fd = -1;
    ++*task->spare_fds;
}

void task_close(struct task *task) {
    close_kept(task, &task->clocks_fd);
    close_kept(task, &task->call_fd);
}

/* Returns 0 or -errno. `kept` is the file's descriptor or -1, and gets it if it can stay open. */
static int read_file(struct task *task, const char *name, int *kept, char *text, size_t size) {
    int fd = *kept;
    *text = 0;
    if (fd < 0) {
        char path[32];
        snprintf(path, sizeof path, "%d/%s", task->tid, name);
        if ((fd = openat(task->folder_fd, path, O_RDONLY | O_CLOEXEC)) < 0)
            return -errno;
        if (*task->spare_fds > 0) {
            --*task->spare_fds;
            *kept = fd;
        }
    }
    ssize_t got = pread(fd, text, size - 1, 0);
    int error = got < 0 ? -errno : 0;
    text[MAX(got, 0)] = 0;
    if (*kept != fd)
        close(fd);
    return error;
}

/* The text is empty on failure. */
static void read_once(struct task *task, const char *name, char *text, size_t size) {
    int fd = -1;
    read_file(task, name, &fd, text, size);
    close_kept(task, &fd);
}

bool task_read_clocks(struct task *task, struct task_clocks *clocks) {
    char text[80];
    if (read_file(task, "schedstat", &task->clocks_fd, text, sizeof text) != 0)
        return false;
    char *at = text;
    clocks->run_ns = strtoll(at, &at, 10);
    clocks->ready_ns = strtoll(at, &at, 10);
    clocks->turns = strtoull(at, &at, 10);
    return true;
}

void task_read_status(struct task *task) {
    enum { /* The numbers of the fields, as proc(5) counts them. */
        STATE = 3,
        USER_TICKS = 14,
        CPU = 39
    };
    char text[1024];
    task->state = 0;
    read_once(task, "stat", text, sizeof text);
    char *name = strchr(text, '(');
    char *at = strrchr(text, ')');
    if (!name || !at || !at[1])
        return;
    *at = 0;
    text_copy(task->name, sizeof task->name, name + 1);
    at += 2;
    task->state = *at;
    for (int field = STATE; at && field < USER_TICKS; field++)
        at = strchr(at + 1, ' ');
    int64_t tick_ns = 1000000000 / sysconf(_SC_CLK_TCK);
    task->ticked.user_ns = at ? strtoll(at, &at, 10) * tick_ns : 0;
    task->ticked.system_ns = at ? strtoll(at, &at, 10) * tick_ns : 0;
    for (int field = USER_TICKS + 2; at && field < CPU; field++)
        at = strchr(at + 1, ' ');
    task->cpu = at ? (int32_t)strtol(at, NULL, 10) : -1;
}

int64_t task_read_migrations(struct task *task) {
    char text[1024];
    read_once(task, "sched", text, sizeof text);
    const char *line = strstr(text, "se.nr_migrations");
    return line && strchr(line, ':') ? strtoll(strchr(line, ':') + 1, NULL, 10) : -1;
}

int task_read_call(struct task *task, struct task_call *call) {
    char text[256];
    int error = read_file(task, "syscall", &task->call_fd, text, sizeof text);
    if (error || *text == 'r') /* "running" */
        return error;
    char *at = text;
    *call = (struct task_call){.number = strtol(at, &at, 10)};
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = strtoull(at, &at, 16);
    call->stack_pointer = strtoull(at, &at, 16);
    call->pc = strtoull(at, &at, 16);
    return 1;
}

bool task_read_link(const struct task *task, uint64_t fd, char *text, size_t size) {
    char path[48];
    snprintf(path, sizeof path, "%d/fd/%d", task->tid, (int)fd);
    ssize_t length = readlinkat(task->folder_fd, path, text, size - 1);
    text[MAX(length, 0)] = 0;
    return length > 0;
}
