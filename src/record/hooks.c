#include "record/hooks.h"

#include "record/function.h"
#include "record/process.h"
#include "record/wrap.h"

#include <alloca.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#if __GLIBC_PREREQ(2, 34)
#define NEWER(X) X(execveat)
#else
#define NEWER(X)
#endif

#define WRAPPED(X) X(_exit) X(execve) X(execvpe) X(fexecve) X(daemon) X(dlclose) NEWER(X)

DEFINE_REAL(WRAPPED)

void hooks_set_up(void) {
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

#define EXEC(name, ...)                                                                            \
    (process_set_state(PROCESS_REPLACED), REAL(name)(__VA_ARGS__),                                 \
     process_set_state(PROCESS_RUNNING), -1)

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

EXPORT int dlclose(void *handle) {
    int result = REAL(dlclose)(handle);
    functions_after_unload();
    if (process && recorder_start())
        OBSERVE(after_unload());
    return result;
}

/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
