#include "cli/obstacle.h"

#include "base/elf.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

const char *obstacle_find_program(struct job *job, const char *command, const char *folders) {
    while (folders && !strchr(command, '/')) {
        int length = (int)strcspn(folders, ":");
        const char *path =
            job_format(job, "%.*s%s/%s", length, folders, length ? "" : ".", command);
        struct stat status;
        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
            return path;
        folders = folders[length] ? folders + length + 1 : NULL;
    }
    return command;
}

int obstacle_to_running(struct job *job, const char *command) {
    const char *path = obstacle_find_program(job, command, getenv("PATH"));
    if (strchr(path, '/'))
        return access(path, X_OK) == 0 ? 0 : errno;
    return getenv("PATH") ? ENOENT : 0;
}

const char *obstacle_of(struct job *job, const char *command) {
    const char *path = obstacle_find_program(job, command, getenv("PATH"));
    struct stat status;
    if (stat(path, &status) != 0)
        return NULL;
    if (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
        ((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
        (getuid() && getxattr(path, "security.capability", NULL, 0) > 0))
        return "it is setuid, setgid or has capabilities, so the loader preloads nothing into it; "
               "profile a plain copy";
    struct elf elf = elf_of_path(path);
    bool is_static = elf.bytes && !elf_segment(&elf, PT_INTERP);
    elf_close(&elf);
    return is_static
               ? "it is statically linked, so nothing can be preloaded into it; link it dynamically"
               : NULL;
}
