/* Reading /proc and the like, with no allocation and none of the program's descriptors. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PROC_PATH_SIZE = 32
};

/* Writes "/proc/PID" and `file`, such as "/stat". Returns `path`. */
const char *proc_path(char path[PROC_PATH_SIZE], int32_t pid, const char *file);

/* Reads the start of a file as a string, which is empty on failure. */
void read_text_file(const char *path, char *text, size_t size);

/* Calls `visit` for each piece of a file that ends in `separator`, until it returns true. Pieces
 * longer than a path and its description are passed over. */
bool scan_file(const char *path, char separator, bool (*visit)(char *piece, void *data),
               void *data);

/* Calls `visit` for each thread in a folder such as /proc/self/task. Returns false if it cannot. */
bool scan_threads(const char *folder, void (*visit)(int32_t tid, void *data), void *data);

/* How many seccomp filters the calling thread has that sandbox.h was not told of, such as inherited
 * ones. What those do to a call cannot be known without making it. */
long proc_unknown_filters(void);
