#include "store/files/folder.h"

#include "base/digits.h"
#include "base/hash.h"
#include "base/os/private_fds.h"
#include "base/system.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct file_start file_start_of(const char *magic, size_t header_size) {
    struct file_start start = {.version = FORMAT_VERSION, .header_size = (uint32_t)header_size};
    memcpy(start.magic, magic, sizeof start.magic);
    return start;
}

uint64_t folder_image_key(const struct process_header *header, const char *name) {
    uint64_t key = hash_text((const char *)&header->identity, sizeof header->identity);
    key = hash_word(key) ^ hash_text((const char *)&header->first, sizeof header->first);
    return hash_word(key) ^ hash_text(name, strlen(name));
}

int folder_path(char path[PATH_MAX], const char *folder, const char *name) {
    if (strlen(folder) + 1 + strlen(name) >= PATH_MAX)
        return -ENAMETOOLONG;
    stpcpy(stpcpy(stpcpy(path, folder), "/"), name);
    return 0;
}

int folder_absolute(char out[PATH_MAX], const char *path) {
    *out = 0;
    if (*path != '/' && !getcwd(out, PATH_MAX))
        return -errno;
    size_t used = strlen(out);
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    if (used + length + MEMBER_SIZE + 16 >= PATH_MAX)
        return -ENAMETOOLONG;
    *(char *)mempcpy(stpcpy(out + used, used > 1 ? "/" : ""), path, length) = 0;
    return 0;
}

static int open_run(const char *folder, int flags) {
    char path[PATH_MAX];
    int error = folder_path(path, folder, RUN_FILE);
    if (error)
        return error;
    int fd = open(path, flags | O_CLOEXEC | O_NOFOLLOW, 0666);
    return fd < 0 ? -errno : fd;
}

struct run_write {
    const char *folder;
    int flags;
    const void *bytes;
    size_t size;
};

static int open_and_write(void *data) {
    const struct run_write *job = data;
    int fd = open_run(job->folder, O_WRONLY | job->flags);
    if (fd < 0)
        return fd;
    off_t at = job->flags & O_APPEND ? lseek(fd, 0, SEEK_END) : 0;
    int error =
        file_size_allowed((uint64_t)at + job->size) ? write_all(fd, job->bytes, job->size) : -EFBIG;
    close(fd);
    return error;
}

static int write_run(const char *folder, int flags, const void *bytes, size_t size) {
    return with_private_fds(open_and_write, &(struct run_write){folder, flags, bytes, size});
}

bool folder_is_planted(const char *folder) {
    char path[PATH_MAX];
    struct stat own;
    struct stat parent;
    if (folder_absolute(path, folder) != 0 || lstat(path, &own) != 0 || own.st_uid == geteuid() ||
        own.st_uid == 0)
        return false;
    strrchr(path, '/')[1] = 0;
    return stat(path, &parent) == 0 && (parent.st_mode & S_ISVTX) && (parent.st_mode & S_IWOTH) &&
           parent.st_uid != own.st_uid;
}

/* Writes the header, if given, and the note of a rank that has a daemon, both at once. */
static int add_rank(int fd, const struct run_header *run, uint64_t daemon) {
    struct {
        struct run_header run;
        struct run_note note;
    } both = {.note = {.kind = NOTE_DAEMON, .daemon = daemon}};
    size_t from = run ? 0 : sizeof both.run;
    size_t to = daemon ? sizeof both : sizeof both.run;
    if (run)
        both.run = *run;
    off_t at = run ? 0 : lseek(fd, 0, SEEK_END);
    return file_size_allowed((uint64_t)at + to - from)
               ? write_all(fd, (char *)&both + from, to - from)
               : -EFBIG;
}

/* The lock comes first, so that whoever can read the header also finds the run held. A file system
 * without locks costs only the proof. */
static int enter(const char *folder, const struct run_header *run, struct presence *presence) {
    presence->fd = -1;
    int fd = open_run(folder, O_RDWR | O_APPEND | (run ? O_CREAT | O_EXCL : 0));
    if (fd < 0)
        return fd;
    if (presence->holds)
        fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
    int error = add_rank(fd, run, presence->daemon);
    if (presence->holds && !error)
        presence->fd = fd;
    else
        close(fd);
    return error;
}

int folder_create(const char *folder, const struct run_header *run, struct presence *presence) {
    int error = mkdir(folder, 0777) == 0 ? 0 : -errno;
    if (error && (error != -EEXIST || folder_is_planted(folder)))
        return error;
    return enter(folder, run, presence);
}

void folder_join(const char *folder, struct presence *presence) {
    if (presence->holds || presence->daemon)
        enter(folder, NULL, presence);
}

static bool is_held(int fd) {
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool folder_is_held(const char *folder) {
    int fd = open_run(folder, O_RDONLY | O_NONBLOCK);
    bool held = fd >= 0 && is_held(fd);
    if (fd >= 0)
        close(fd);
    return held;
}

static bool has_daemon(int fd, uint64_t daemon) {
    struct run_note notes[16];
    for (ssize_t got; (got = read(fd, notes, sizeof notes)) > 0;)
        for (size_t i = 0; i < (size_t)got / sizeof *notes; i++)
            if (!notes[i].zero && notes[i].daemon == daemon)
                return true;
    return false;
}

bool folder_has_owner(const char *folder, const struct identity *owner, uint64_t daemon) {
    if (folder_is_planted(folder))
        return false;
    /* A sibling may have made the file an instant ago, and not have written it yet. A job's
     * ranks all start at once, perhaps over a network, and so wait longer. */
    for (int attempt = 0; attempt < (owner->pid ? 200 : 10000); attempt++) {
        int fd = open_run(folder, O_RDONLY | O_NONBLOCK);
        if (fd < 0)
            return false;
        struct run_header run;
        ssize_t got = read(fd, &run, sizeof run);
        /* Two jobs that run at once cannot have the same port or process id. */
        bool has = got == sizeof run && identity_same(&run.owner, owner) &&
                   (!daemon || is_held(fd) || has_daemon(fd, daemon));
        close(fd);
        if (got != 0)
            return has;
        usleep(1000);
    }
    return false;
}

int folder_numbered(char out[PATH_MAX], const char *folder, int number) {
    size_t stem = strlen(folder);
    if (stem + 12 >= PATH_MAX)
        return -ENAMETOOLONG;
    while (number > 1 && stem > 1 && folder[stem - 1] == '/')
        stem--;
    const char *suffix = stem > 5 && strncmp(folder + stem - 5, ".takt", 5) == 0 ? ".takt" : "";
    char *end = mempcpy(out, folder, stem - strlen(suffix));
    stpcpy(number > 1 ? digits_put(stpcpy(end, "."), (uint32_t)number) : end, suffix);
    return 0;
}

int folder_claim(char folder[PATH_MAX], const struct run_header *run, struct presence *presence) {
    char first[PATH_MAX];
    text_copy(first, sizeof first, folder);
    for (int number = 1;; number++) {
        int error = folder_numbered(folder, first, number);
        if (!error)
            error = folder_create(folder, run, presence);
        if (error != -EEXIST)
            return error ? error : number;
        if (folder_has_owner(folder, &run->owner, presence->daemon)) {
            folder_join(folder, presence);
            return 0;
        }
    }
}

int folder_update(const char *folder, const struct run_header *run) {
    return write_run(folder, 0, run, sizeof *run);
}

int folder_enrol(const char *folder, const char *name) {
    char member[MEMBER_SIZE];
    text_copy(member, sizeof member, name);
    return write_run(folder, O_APPEND, member, sizeof member);
}

int folder_note(const char *folder, const struct run_note *note) {
    return write_run(folder, O_APPEND, note, sizeof *note);
}
