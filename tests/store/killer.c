/* killer CALLS STEPS MICROSECONDS VARIABLE=VALUE... COMMAND...
 *
 * Lets the command's first thread make that many system calls, then take that many instructions,
 * then run freely for that long, and kills the command and its children. Prints how many calls were
 * made, which is fewer if the command ended first. Exits with 77 if it may not trace. */
#include "scenario.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t victim;

/* Runs to the next trap, and passes on the signals that come first. */
static bool advance(enum __ptrace_request request) {
    for (long pending = 0;;) {
        int status;
        if (ptrace(request, victim, 0, pending) != 0 || waitpid(victim, &status, 0) != victim ||
            !WIFSTOPPED(status))
            return false;
        if ((pending = WSTOPSIG(status)) == SIGTRAP)
            return true;
    }
}

int main(int argc, char **argv) {
    CHECK(argc > 4 && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    arguments = argv + 1;
    if ((victim = fork()) == 0) {
        char **words = argv + 4;
        while (strchr(*words, '=') && **words != '/')
            putenv(*words++);
        CHECK(setpgid(0, 0) == 0);
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
            execv(*words, words);
        _exit(77);
    }
    int status;
    CHECK(victim > 0 && waitpid(victim, &status, 0) == victim);
    if (!WIFSTOPPED(status))
        return WEXITSTATUS(status);
    long calls = 0;
    while (calls < number_argument(0) && advance(PTRACE_SYSCALL) && advance(PTRACE_SYSCALL))
        calls++;
    for (long steps = number_argument(1); steps && advance(PTRACE_SINGLESTEP);)
        steps--;
    if (number_argument(2) && ptrace(PTRACE_DETACH, victim, 0, 0) == 0)
        usleep((useconds_t)number_argument(2));
    kill(-victim, SIGKILL);
    while (wait(NULL) > 0)
        continue;
    printf("%ld\n", calls);
    return 0;
}
