#include "store/files/pack.h"

#include "base/system.h"
#include "base/text.h"
#include "store/events.h"
#include "store/files/snapshot.h"
#include "store/files/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LOCK_STEP_US = 2000,
    LOCK_STEPS = 5000
};

/* POSIX's ustar header. Its numbers are octal text. */
struct tar_header {
    char name[PACK_NAME_SIZE];
    char mode[8];
    char owner[8];
    char group[8];
    char size[12];
    char time[12];
    char sum[8];
    char type;
    char link[100];
    char magic[6];
    char version[2];
    char rest[247];
};

static_assert(sizeof(struct tar_header) == PACK_BLOCK, "format");

static const char zeros[2 * PACK_BLOCK];

static const char *const trace_suffixes[] = {TRACE_SUFFIX, TRACE_SUFFIX COMPRESSED_SUFFIX};

/* A number that octal cannot hold is binary, marked by the top bit, as GNU tar has it. */
static void set_number(char *field, size_t size, uint64_t number) {
    bool octal = !(number >> 3 * (size - 1));
    for (size_t i = size - octal; i-- > 0; number >>= octal ? 3 : 8)
        field[i] = (char)(octal ? '0' + (number & 7) : number & 0xff);
    if (!octal)
        *field = (char)0x80;
}

static uint64_t get_number(const char *field, size_t size) {
    bool binary = *field & 0x80;
    uint64_t number = 0;
    for (size_t i = binary; i < size && (binary || (field[i] >= '0' && field[i] <= '7')); i++)
        number = binary ? number << 8 | (uint8_t)field[i] : number << 3 | (uint8_t)(field[i] - '0');
    return number;
}

static uint64_t checksum(struct tar_header header) {
    memset(header.sum, ' ', sizeof header.sum);
    uint64_t sum = 0;
    for (size_t i = 0; i < sizeof header; i++)
        sum += ((const uint8_t *)&header)[i];
    return sum;
}

void pack_describe(char block[PACK_BLOCK], const char *name, uint64_t size, uint64_t seconds) {
    struct tar_header header = {.type = '0', .magic = "ustar", .version = {'0', '0'}};
    text_copy(header.name, sizeof header.name, name);
    set_number(header.mode, sizeof header.mode, 0644);
    set_number(header.owner, sizeof header.owner, 0);
    set_number(header.group, sizeof header.group, 0);
    set_number(header.size, sizeof header.size, size);
    set_number(header.time, sizeof header.time, seconds);
    set_number(header.sum, sizeof header.sum, checksum(header));
    memcpy(block, &header, sizeof header);
}

int pack_next(int fd, uint64_t *at, struct pack_member *member) {
    struct tar_header header = {0};
    ssize_t got = pread(fd, &header, sizeof header, (off_t)*at);
    if (got < 0)
        return -errno;
    if (memcmp(&header, zeros, sizeof header) == 0)
        return 0;
    *member = (struct pack_member){.offset = *at + PACK_BLOCK,
                                   .size = get_number(header.size, sizeof header.size)};
    if (got != sizeof header || get_number(header.sum, sizeof header.sum) != checksum(header) ||
        member->size >> 56)
        return -EILSEQ;
    memcpy(member->name, header.name, sizeof header.name);
    *at = member->offset + ROUND_UP(member->size, PACK_BLOCK);
    return 1;
}

int pack_host_length(const char *name) {
    const char *last = strrchr(name, '-');
    const char *numbers = last ? memrchr(name, '-', (size_t)(last - name)) : NULL;
    return numbers ? (int)(numbers - name) : -1;
}

static int lock(int fd, bool alone) {
    for (int step = 0; flock(fd, LOCK_EX | LOCK_NB) != 0; step++) {
        if (errno != EWOULDBLOCK)
            return alone ? 0 : -errno;
        if (step == LOCK_STEPS)
            return -EBUSY;
        usleep(LOCK_STEP_US);
    }
    return 0;
}

/* What lies past the end is a killed packer's. A damaged pack is left as it is. */
static int find_end(struct packer *packer) {
    int error;
    for (struct pack_member member; (error = pack_next(packer->fd, &packer->start, &member)) > 0;)
        continue;
    struct stat status;
    if (error || fstat(packer->fd, &status) != 0)
        return error ? error : -errno;
    if ((uint64_t)status.st_size < packer->start)
        return -EILSEQ;
    packer->end = packer->start;
    return ftruncate(packer->fd, (off_t)packer->start) == 0 ? 0 : -errno;
}

int pack_begin(struct packer *packer, const char *folder, const char *name, bool alone) {
    *packer = (struct packer){.folder = folder};
    int length = pack_host_length(name);
    if (length <= 0)
        return -EINVAL;
    if (snprintf(packer->path, PATH_MAX, "%s/%.*s" PACK_SUFFIX, folder, length, name) >= PATH_MAX)
        return -ENAMETOOLONG;
    packer->fd = open(packer->path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (packer->fd < 0)
        return -errno;
    int error = lock(packer->fd, alone);
    if (!error)
        error = find_end(packer);
    if (error)
        close(packer->fd);
    return error;
}

static const char *loose_path(struct packer *packer, const char *name, const char *suffix) {
    snprintf(packer->path, PATH_MAX, "%s/%.*s%s", packer->folder, (int)(strrchr(name, '.') - name),
             name, suffix);
    return packer->path;
}

static int put_at(int fd, uint64_t offset, const void *bytes, size_t size) {
    if (!file_size_allowed(offset + size))
        return -EFBIG;
    return lseek(fd, (off_t)offset, SEEK_SET) < 0 ? -errno : write_all(fd, bytes, size);
}

/* Gives a header to the bytes that have just been written. */
static int close_member(struct packer *packer, const char *name) {
    uint64_t size = (uint64_t)lseek(packer->fd, 0, SEEK_CUR) - packer->end - PACK_BLOCK;
    char header[PACK_BLOCK];
    pack_describe(header, name, size, (uint64_t)time(NULL));
    uint64_t at = packer->end;
    packer->end += PACK_BLOCK + ROUND_UP(size, PACK_BLOCK);
    if (at != packer->start)
        return put_at(packer->fd, at, header, sizeof header);
    memcpy(packer->first, header, sizeof header);
    return 0;
}

static int add_file(struct packer *packer, const char *path, bool is_trace, bool changing) {
    if (strlen(basename(path)) >= PACK_NAME_SIZE)
        return -ENAMETOOLONG;
    int from = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (from < 0)
        return -errno;
    struct span data = {0};
    int error = is_trace ? 0 : snapshot_map(from, &data);
    if (!error && lseek(packer->fd, (off_t)(packer->end + PACK_BLOCK), SEEK_SET) < 0)
        error = -errno;
    if (!error)
        error = is_trace ? snapshot_file(packer->fd, from)
                         : snapshot_write(packer->fd, &data, 1, changing);
    pages_put(data.bytes, data.size);
    close(from);
    return error ? error : close_member(packer, basename(path));
}

int pack_add(struct packer *packer, const char *name, bool changing) {
    uint64_t before = packer->end;
    int error = -ENOENT;
    for (size_t i = 0; i < COUNT_OF(trace_suffixes) && error == -ENOENT; i++)
        error = add_file(packer, loose_path(packer, name, trace_suffixes[i]), true, false);
    if (!error || error == -ENOENT)
        error = add_file(packer, loose_path(packer, name, strrchr(name, '.')), false, changing);
    if (error) {
        packer->end = before;
        if (ftruncate(packer->fd, (off_t)before) != 0)
            return -errno;
    }
    return error;
}

int pack_commit(struct packer *packer) {
    int error = put_at(packer->fd, packer->end, zeros, sizeof zeros);
    /* A file server may take writes in any order, and reports a full disk late. */
    bool remote = stage_is_remote(packer->folder);
    if (!error && remote && fdatasync(packer->fd) != 0)
        error = -errno;
    if (!error && packer->end > packer->start)
        error = put_at(packer->fd, packer->start, packer->first, PACK_BLOCK);
    else if (error && ftruncate(packer->fd, (off_t)packer->start) != 0)
        error = -errno;
    if (!error && remote && fdatasync(packer->fd) != 0)
        error = -errno;
    flock(packer->fd, LOCK_UN); /* A forked child may have the descriptor too. */
    close(packer->fd);
    return error;
}

/* The process's file goes last, so that the next packer clears up after one that is killed here. */
void pack_remove_loose(struct packer *packer, const char *name) {
    for (size_t i = 0; i < COUNT_OF(trace_suffixes); i++)
        unlink(loose_path(packer, name, trace_suffixes[i]));
    unlink(loose_path(packer, name, strrchr(name, '.')));
}
