#include "watcher/gauges.h"

#include "base/digits.h"
#include "base/os/proc.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static uint64_t number_after(const char *text, const char *label) {
    const char *at = strstr(text, label);
    return at ? digits_read(at + strlen(label)) : 0;
}

/* A process's own I/O includes that of the children which it has waited for. */
static void read_gauges(struct watched *process, uint64_t gauges[GAUGES]) {
    int32_t pid = process->identity.pid;
    char path[2 * PROC_PATH_SIZE];
    char text[256];
    read_text_file(proc_path(path, pid, "/statm"), text, sizeof text);
    gauges[GAUGE_RESIDENT] = number_after(text, " ") * (uint64_t)getpagesize();
    snprintf(path, sizeof path, "/proc/%d/task/%d/io", pid, pid);
    read_text_file(process->has_children ? path : proc_path(path, pid, "/io"), text, sizeof text);
    gauges[GAUGE_READ] = number_after(text, "rchar: ");
    gauges[GAUGE_WRITTEN] = number_after(text, "wchar: ");
    gauges[GAUGE_MPI] = recording_mpi_bytes(&process->recording);
}

void gauges_look(struct watched *process, int64_t now_ns) {
    struct watch_file *file = process->file;
    struct history *history = &file->target.history;
    if (now_ns - file->gauged_ns < history_bin_ns(history))
        return;
    uint64_t now[GAUGES];
    uint64_t added[GAUGES];
    read_gauges(process, now);
    if (!now[GAUGE_RESIDENT]) /* It has ended. */
        return;
    bool has_past = !file->gauged_ns && process->run->is_attached;
    for (size_t i = 0; i < GAUGES; i++) {
        added[i] = i == GAUGE_RESIDENT ? now[i]
                   : has_past          ? 0
                                       : now[i] - MIN(now[i], file->gauges[i]);
        file->gauges[i] = now[i];
    }
    history_add_gauges(history, file->gauged_ns ? file->gauged_ns : process->found_ns, now_ns,
                       added);
    file->gauged_ns = now_ns;
}
