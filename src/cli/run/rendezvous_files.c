#include "cli/run/rendezvous_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

uint32_t count_files(const char *path, bool clear) {
    uint32_t count = 0;
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        count += *entry->d_name != '.';
        if (clear)
            unlinkat(fd, entry->d_name, 0);
    }
    if (folder)
        closedir(folder);
    if (clear)
        rmdir(path);
    return count;
}

/* Renamed first, so that no rank finds its own mark gone and takes a finished job for its own. */
void rendezvous_clear(struct arena *arena, const char *folder) {
    const char *old = arena_format(arena, "%s/." RENDEZVOUS_FOLDER, folder);
    for (int round = 0; round < 2; round++) {
        struct stat status;
        if (lstat(old, &status) == 0 && S_ISDIR(status.st_mode)) {
            count_files(arena_format(arena, "%s/" CAME, old), true);
            count_files(arena_format(arena, "%s/" BUSY, old), true);
            count_files(old, true);
        }
        if (!round)
            rename(arena_format(arena, "%s/" RENDEZVOUS_FOLDER, folder), old);
    }
}
