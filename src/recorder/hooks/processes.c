/* The calls of libc that takt must hear of, and passes on unchanged.
 *
 * _exit and exec run no destructor, and would look like a kill. kill and wait tell why another
 * process ended. After dlclose, another library's functions may come to have the same addresses. */
#include "recorder/libc/wrap.h"
#include "recorder/process/lifetime.h"
#include "recorder/process/process.h"
#include "recorder/process/signals.h"
#include "recorder/process/start_order.h"
#include "recorder/process/totals.h"
#include "recorder/regions/function.h"

#include <alloca.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#if __GLIBC_PREREQ(2, 34)
#define NEWER(X) X(execveat)
#else
#define NEWER(X)
#endif

#define WAITS(X) X(waitpid) X(wait4) X(waitid)
#define WRAPPED(X)                                                                                 \
    X(kill) WAITS(X) X(_exit) X(execve) X(execvpe) X(fexecve) X(daemon) X(dlclose) NEWER(X)

DEFINE_REAL(WRAPPED)

/* The child of a vfork may not call the loader. */
__attribute__((constructor(START_WRAPPERS))) static void at_load(void) {
    find_real();
}

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */

EXPORT void _exit(int status) {
    process_exit();
    REAL(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status) {
    _exit(status);
}

/* The parent ends inside this call, and the child that returns has data of its own. */
EXPORT int daemon(int keep_folder, int keep_streams) {
    process_set_state(PROCESS_EXITED);
    int result = REAL(daemon)(keep_folder, keep_streams);
    process_set_state(PROCESS_RUNNING);
    return result;
}

static bool before_exec(void) {
    bool lost = totals_note_exec();
    process_set_state(PROCESS_REPLACED);
    return lost;
}

static int after_exec(bool lost) {
    totals_note_failed_exec(lost);
    process_set_state(PROCESS_RUNNING);
    return -1;
}

#define EXEC(name, ...)                                                                            \
    __extension__({                                                                                \
        bool lost = before_exec();                                                                 \
        REAL(name)(__VA_ARGS__);                                                                   \
        after_exec(lost);                                                                          \
    })

EXPORT int execve(const char *path, char *const arguments[], char *const environment[]) {
    return EXEC(execve, path, arguments, environment);
}

EXPORT int execv(const char *path, char *const arguments[]) {
    return EXEC(execve, path, arguments, environ);
}

EXPORT int execvpe(const char *file, char *const arguments[], char *const environment[]) {
    return EXEC(execvpe, file, arguments, environment);
}

EXPORT int execvp(const char *file, char *const arguments[]) {
    return EXEC(execvpe, file, arguments, environ);
}

EXPORT int fexecve(int fd, char *const arguments[], char *const environment[]) {
    return EXEC(fexecve, fd, arguments, environment);
}

#if __GLIBC_PREREQ(2, 34)
EXPORT int execveat(int folder, const char *path, char *const arguments[],
                    char *const environment[], int flags) {
    return EXEC(execveat, folder, path, arguments, environment, flags);
}
#endif

enum list_form {
    LIST_PLAIN,
    LIST_SEARCHED,
    LIST_WITH_ENVIRONMENT
};

static int exec_list(enum list_form form, const char *path, const char *first, va_list rest) {
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    for (const char *next = first; next; count++)
        next = va_arg(counting, const char *);
    va_end(counting);
    char **arguments = alloca(count * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i < count; i++)
        arguments[i] = va_arg(rest, char *);
    if (form == LIST_SEARCHED)
        return EXEC(execvpe, path, arguments, environ);
    char **environment = form == LIST_PLAIN ? environ : va_arg(rest, char **);
    return EXEC(execve, path, arguments, environment);
}

#define EXEC_LIST(name, form)                                                                      \
    EXPORT int name(const char *path, const char *first, ...) {                                    \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_list(form, path, first, rest);                                           \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

EXEC_LIST(execl, LIST_PLAIN)
EXEC_LIST(execlp, LIST_SEARCHED)
EXEC_LIST(execle, LIST_WITH_ENVIRONMENT)

EXPORT int kill(pid_t target, int number) {
    signals_note_sending(target, number);
    return REAL(kill)(target, number);
}

EXPORT int killpg(pid_t group, int number) {
    if (group >= 0)
        return kill(-group, number);
    errno = EINVAL;
    return -1;
}

static pid_t after_wait(pid_t child, const int *status) {
    if (child > 0 && WIFSIGNALED(*status))
        signals_note_death(child, WTERMSIG(*status));
    return child;
}

EXPORT pid_t waitpid(pid_t which, int *status, int options) {
    int own = 0;
    status = status ? status : &own;
    return after_wait(REAL(waitpid)(which, status, options), status);
}

EXPORT pid_t wait(int *status) {
    return waitpid(-1, status, 0);
}

EXPORT pid_t wait4(pid_t which, int *status, int options, struct rusage *usage) {
    int own = 0;
    status = status ? status : &own;
    return after_wait(REAL(wait4)(which, status, options, usage), status);
}

EXPORT pid_t wait3(int *status, int options, struct rusage *usage) {
    return wait4(-1, status, options, usage);
}

EXPORT int waitid(idtype_t kind, id_t which, siginfo_t *info, int options) {
    int result = REAL(waitid)(kind, which, info, options);
    if (result == 0 && info && !(options & WNOWAIT) && info->si_pid > 0 &&
        (info->si_code == CLD_KILLED || info->si_code == CLD_DUMPED))
        signals_note_death(info->si_pid, info->si_status);
    return result;
}

EXPORT int dlclose(void *handle) {
    const struct observer *observer = ACQUIRE(recorder.observer);
    if (observer)
        observer->unload(false);
    int result = REAL(dlclose)(handle);
    functions_after_unload();
    if (observer)
        observer->unload(true);
    return result;
}

/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
