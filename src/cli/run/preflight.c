#include "cli/run/preflight.h"

#include "base/elf/elf.h"
#include "base/os/proc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

const char *preflight_find_program(struct arena *arena, const char *command, const char *folders) {
    while (folders && !strchr(command, '/')) {
        int length = (int)strcspn(folders, ":");
        const char *path =
            arena_format(arena, "%.*s%s/%s", length, folders, length ? "" : ".", command);
        struct stat status;
        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
            return path;
        folders = folders[length] ? folders + length + 1 : NULL;
    }
    return command;
}

const char *preflight_any_in_path(struct arena *arena, const char *command) {
    char *folders = arena_format(arena, "%s", getenv("PATH") ? getenv("PATH") : "");
    for (const char *folder; (folder = strsep(&folders, ":"));) {
        const char *path = arena_format(arena, "%s/%s", folder, command);
        if (*folder && access(path, F_OK) == 0)
            return path;
    }
    return NULL;
}

const char *preflight_script_interpreter(struct arena *arena, const char *path) {
    char line[256];
    read_text_file(path, line, sizeof line);
    if (strncmp(line, "#!", 2) != 0)
        return NULL;
    const char *name = line + 2 + strspn(line + 2, " \t");
    size_t length = strcspn(name, " \t\n");
    return length ? arena_copy(arena, name, length) : NULL;
}

int preflight_exec_error(struct arena *arena, const char *command) {
    const char *path = preflight_find_program(arena, command, getenv("PATH"));
    if (!strchr(path, '/'))
        return !getenv("PATH") ? 0 : *path && preflight_any_in_path(arena, path) ? EACCES : ENOENT;
    struct stat status;
    if (access(path, X_OK) != 0 || stat(path, &status) != 0)
        return errno;
    if (!S_ISREG(status.st_mode))
        return EACCES;
    /* After such a failure, execvp goes on to the next folder of PATH. */
    const char *interpreter = path == command ? preflight_script_interpreter(arena, path) : NULL;
    return interpreter && access(interpreter, X_OK) != 0 ? errno : 0;
}

const char *preflight_preload_problem(struct arena *arena, const char *command,
                                      bool samples_outside) {
    const char *path = preflight_find_program(arena, command, getenv("PATH"));
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    if (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
        ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
        (getuid() && getxattr(path, "security.capability", NULL, 0) > 0))
        return arena_format(
            arena,
            "'%s' itself was not profiled: it is setuid, setgid or has capabilities, so the loader "
            "preloads nothing into it; profile a plain copy",
            arena_quote(arena, command));
    struct elf elf = elf_of_path(path);
    bool is_static = elf.bytes && !elf_segment(&elf, PT_INTERP);
    elf_close(&elf);
    if (!is_static || samples_outside)
        return NULL;
    return arena_format(arena,
                        "'%s' itself was not sampled: it is statically linked, and so needs "
                        "perf_event (kernel.perf_event_paranoid of 2 or less) and the default "
                        "--sample and --sampler; or link it dynamically",
                        arena_quote(arena, command));
}
