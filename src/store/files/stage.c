#include "store/files/stage.h"

#include "base/os/private_fds.h"
#include "base/system.h"
#include "store/files/folder.h"
#include "store/files/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

bool stage_is_remote(const char *folder) {
    static const uint32_t remote[] = {
        NFS_SUPER_MAGIC, AFS_SUPER_MAGIC, AFS_FS_MAGIC, 0x0bd00bd0, /* Lustre */
        0x47504653,                                                 /* GPFS */
        0x19830326,                                                 /* BeeGFS */
        0xaad7aaea,                                                 /* PanFS */
        0x00c36400,                                                 /* Ceph */
        0xff534d42,                                                 /* CIFS */
        0xfe534d42,                                                 /* SMB 2 */
    };
    struct statfs system;
    if (statfs(folder, &system) != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(remote); i++)
        if ((uint32_t)system.f_type == remote[i])
            return true;
    return false;
}

void stage_choose(char pattern[STAGED_SIZE]) {
    const char *folders[] = {secure_getenv("TMPDIR"), "/tmp", "/dev/shm"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (folders[i] && *folders[i] == '/' && access(folders[i], W_OK | X_OK) == 0 &&
            !stage_is_remote(folders[i]) &&
            snprintf(pattern, STAGED_SIZE, "%s/takt-XXXXXX", folders[i]) < STAGED_SIZE)
            return;
    *pattern = 0;
}

struct draft {
    const char *path;
    const struct span *spans;
    size_t count;
    bool changing;
    ino_t inode;
};

static int write_draft(void *data) {
    struct draft *draft = data;
    unlink(draft->path);
    int fd = open(draft->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return -errno;
    struct stat status = {0};
    int error = fstat(fd, &status) == 0
                    ? snapshot_write(fd, draft->spans, draft->count, draft->changing)
                    : -errno;
    draft->inode = status.st_ino;
    return close(fd) == 0 || error ? error : -errno;
}

int stage_copy(const char *path, const struct span *spans, size_t count, ino_t *inode,
               uint32_t *lock) {
    /* The folder may since have been given to another run. */
    struct stat status;
    if (inode && (lstat(path, &status) != 0 || status.st_ino != *inode))
        return -ESTALE;
    /* Not on the stack, which may be a small one for signals. */
    char *draft = pages_get(PATH_MAX + sizeof DRAFT_SUFFIX);
    if (!draft)
        return -ENOMEM;
    stpcpy(stpcpy(draft, path), DRAFT_SUFFIX);
    struct draft made = {draft, spans, count, .changing = inode != NULL};
    int error = with_private_fds(write_draft, &made);
    if (lock)
        lock_take(lock);
    if (!error && rename(draft, path) != 0)
        error = -errno;
    if (!error && inode)
        *inode = made.inode;
    if (lock)
        lock_release(lock);
    if (error)
        unlink(draft);
    pages_put(draft, PATH_MAX + sizeof DRAFT_SUFFIX);
    return error;
}

static bool read_header(int fd, struct process_header *header) {
    return pread(fd, header, sizeof *header, 0) == sizeof *header &&
           memcmp(header->start.magic, PROCESS_MAGIC, sizeof header->start.magic) == 0;
}

/* The path comes from a profile, so the file must prove that it is this very process's. */
int stage_open(const struct process_header *header) {
    if (*header->staged != '/' || !memchr(header->staged, 0, sizeof header->staged) ||
        header->identity.boot != identity_boot())
        return -1;
    struct stat status;
    if (lstat(header->staged, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    int fd = open(header->staged, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct process_header live;
    if (fd < 0 ||
        (fstat(fd, &status) == 0 && status.st_uid == geteuid() && read_header(fd, &live) &&
         !live.copied && folder_image_key(&live, "") == folder_image_key(header, "") &&
         strncmp(live.staged, header->staged, sizeof live.staged) == 0))
        return fd;
    close(fd);
    return -1;
}

int stage_recover(const char *path) {
    struct process_header header;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return 0;
    bool dead = read_header(fd, &header) && *header.staged && !identity_alive(writer_of(&header));
    close(fd);
    if (!dead || (fd = stage_open(&header)) < 0)
        return 0;
    /* Several ranks' commands may be at this, and the first does it. */
    flock(fd, LOCK_EX);
    int error = 0;
    if (access(header.staged, F_OK) == 0) {
        struct span data;
        error = snapshot_map(fd, &data);
        if (!error)
            error = stage_copy(path, &data, 1, NULL, NULL);
        if (!error)
            unlink(header.staged);
        pages_put(data.bytes, data.size);
    }
    close(fd);
    return error;
}
