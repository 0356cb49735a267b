#include "watcher/machine.h"

#include "base/hash.h"
#include "base/os/proc.h"
#include "base/text.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CPUS "/sys/devices/system/cpu"
#define CGROUPS "/sys/fs/cgroup"

/* The number after `label` in a file, or -1. */
static int64_t number_in(const char *folder, const char *file, const char *label) {
    char path[PATH_MAX + 64];
    char text[1024];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    read_text_file(path, text, sizeof text);
    const char *start = strstr(text, label);
    char *end = NULL;
    int64_t number = start ? strtoll(start + strlen(label), &end, 10) : -1;
    return start && end > start + strlen(label) ? number : -1;
}

/* Of a list such as "0-3,8". */
static uint32_t count_cpus(const char *folder, const char *file) {
    char path[PATH_MAX + 64];
    char text[4096];
    snprintf(path, sizeof path, "%s/%s", folder, file);
    read_text_file(path, text, sizeof text);
    uint32_t count = 0;
    for (char *at = text; *at >= '0' && *at <= '9'; at += *at == ',') {
        long first = strtol(at, &at, 10);
        count += (uint32_t)((*at == '-' ? strtol(at + 1, &at, 10) : first) - first + 1);
    }
    return count;
}

/* The names of the files differ between the two versions of cgroups. */
static void read_cgroup(const char *folder, bool is_unified, struct machine_record *machine) {
    uint32_t cpus =
        count_cpus(folder, is_unified ? "cpuset.cpus.effective" : "cpuset.effective_cpus");
    machine->available = cpus ? MIN(cpus, machine->available) : machine->available;
    int64_t quota_us = number_in(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", "");
    if (quota_us <= 0)
        return;
    int64_t period_us =
        is_unified ? number_in(folder, "cpu.max", " ") : number_in(folder, "cpu.cfs_period_us", "");
    uint32_t quota = (uint32_t)MIN(1000 * quota_us / MAX(period_us, 1), UINT32_MAX);
    if (machine->quota && machine->quota <= quota)
        return;
    machine->quota = quota;
    machine->cgroup = (uint32_t)hash_text(folder, strlen(folder));
    machine->throttled_ns = is_unified ? 1000 * number_in(folder, "cpu.stat", "throttled_usec ")
                                       : number_in(folder, "cpu.stat", "throttled_time ");
}

/* A line is "0::/path" in the second version, and as in "4:cpu,cpuacct:/path" in the first. Each
 * cgroup above the process's can limit it too. */
static bool read_hierarchy(char *line, void *machine) {
    strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    if (!line ||
        (*controllers && !patterns_match("cpu,cpu?cpuacct,cpuacct?cpu,cpuset", controllers)))
        return false;
    char folder[PATH_MAX];
    int top = snprintf(folder, sizeof folder, CGROUPS "%s%s", *controllers ? "/" : "", controllers);
    snprintf(folder + top, sizeof folder - (size_t)top, "%s", line[1] ? line : "");
    for (char *end = strchr(folder, 0); end >= folder + top; end = strrchr(folder, '/')) {
        *end = 0;
        read_cgroup(folder, !*controllers, machine);
    }
    return false;
}

/* The first line has the ticks in user code, nice code and the kernel first. */
static int64_t busy_ns(void) {
    char text[128];
    read_text_file("/proc/stat", text, sizeof text);
    char *at = text + strcspn(text, " ");
    int64_t ticks = 0;
    for (int field = 0; field < 3; field++)
        ticks += strtoll(at, &at, 10);
    return ticks * (1000000000 / sysconf(_SC_CLK_TCK));
}

void machine_read(int32_t pid, struct machine_record *machine) {
    uint32_t online = (uint32_t)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    *machine = (struct machine_record){
        .online = online, online, .elapsed_ns = clock_ns(CLOCK_MONOTONIC), busy_ns()};
    char path[PROC_PATH_SIZE];
    scan_file(proc_path(path, pid, "/cgroup"), '\n', read_hierarchy, machine);
}

int32_t machine_core_of(int32_t cpu) {
    char folder[64];
    snprintf(folder, sizeof folder, CPUS "/cpu%d", cpu);
    return (int32_t)number_in(folder, "topology/thread_siblings_list", "");
}

int32_t machine_numa_node_of(int32_t cpu) {
    char path[64];
    snprintf(path, sizeof path, CPUS "/cpu%d", cpu);
    DIR *folder = opendir(path);
    int32_t node = -1;
    for (const struct dirent *entry; folder && node < 0 && (entry = readdir(folder));)
        if (strncmp(entry->d_name, "node", 4) == 0)
            node = (int32_t)strtol(entry->d_name + 4, NULL, 10);
    if (folder)
        closedir(folder);
    return node;
}
