/* Runs a program once, and prints as JSON the time that it took and its peak memory.
 *
 * usage: launch PATH [ARGUMENT...]
 *
 * Timing this from Python would add the interpreter's costs to those of an empty program, and so
 * flatter every ratio to it. */
#include "gauge.h"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc < 2)
        fail("usage", "launch PATH [ARGUMENT...]");
    pid_t child;
    int status;
    struct rusage usage;
    long start = now_ns();
    int error = posix_spawn(&child, argv[1], NULL, NULL, argv + 1, environ);
    if (error)
        fail(strerror(error), argv[1]);
    if (wait4(child, &status, 0, &usage) != child || status != 0)
        fail("the program failed", argv[1]);
    printf("{\"ns\": %ld, \"peak_bytes\": %ld}\n", now_ns() - start, usage.ru_maxrss * 1024);
    return 0;
}
