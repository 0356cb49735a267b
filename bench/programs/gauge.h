/* Readings of time and memory, and argument parsing, for the benchmark's programs. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static inline _Noreturn void fail(const char *problem, const char *subject) {
    fprintf(stderr, "%s: %s\n", problem, subject);
    exit(2);
}

static inline long positive(const char *text) {
    char *end;
    long number = strtol(text, &end, 10);
    if (*end || number <= 0)
        fail("not a positive number", text);
    return number;
}

static inline long now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline long proc_bytes(const char *path, const char *key) {
    FILE *file = fopen(path, "r");
    if (!file)
        fail("cannot open", path);
    char line[256];
    long kibibytes = -1;
    while (kibibytes < 0 && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0)
            kibibytes = strtol(line + strlen(key), NULL, 10);
    fclose(file);
    if (kibibytes < 0)
        fail("no such figure", key);
    return kibibytes * 1024;
}

/* Exact to the page, because the kernel walks the page tables for it. */
static inline long resident_bytes(void) {
    return proc_bytes("/proc/self/smaps_rollup", "Rss:");
}

/* getrusage would not do: its peak starts from that of the process that ran this one. */
static inline long peak_resident_bytes(void) {
    return proc_bytes("/proc/self/status", "VmHWM:");
}
