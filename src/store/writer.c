#include "store/writer.h"

#include "base/hash.h"
#include "base/system.h"
#include "store/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SPAN_UNIT = 64 << 10, /* The largest page size in use. */
    FIRST_CHUNK = 4 << 10,
    LARGEST_CHUNK = 32 << 10,
};

/* The blocks are reserved first, because a store to a hole on a full disk raises SIGBUS. */
static int map_file(int fd, struct span *span) {
    if (!file_size_allowed(span->offset + span->size))
        return -EFBIG;
    int error = posix_fallocate(fd, (off_t)span->offset, (off_t)span->size);
    if (error)
        return -error;
    span->bytes = pages_map(span->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, span->offset);
    return span->bytes ? 0 : -errno;
}

static int add_span(struct store *store, int fd, struct span span) {
    int error = -ENOMEM;
    if (fd >= 0)
        error = map_file(fd, &span);
    else if ((span.bytes = pages_get(span.size)))
        error = 0;
    if (!error) {
        store->spans[store->span_count] = span;
        PUBLISH(store->span_count, store->span_count + 1);
    }
    return error;
}

static int create_file(struct store *store, const char *folder,
                       const struct process_header *header) {
    char host[sizeof header->host];
    for (size_t i = 0; i < sizeof host; i++)
        host[i] = (char)(header->host[i] == '/' ? '_' : header->host[i]);
    /* An exec, or a reused process id, meets the earlier file and takes the next number. */
    for (int image = 1;; image++) {
        char name[MEMBER_SIZE];
        snprintf(name, sizeof name, "%s-%d-%d" PROCESS_SUFFIX, host, header->identity.pid, image);
        int error = folder_path(store->path, folder, name);
        if (error)
            return error;
        int fd = open(store->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        error = fd < 0 ? -errno : 0;
        if (error == -EEXIST)
            continue;
        folder_enrol(folder, name);
        struct stat status;
        if (!error && fstat(fd, &status) == 0)
            store->inode = status.st_ino;
        return error ? error : fd;
    }
}

int store_open(struct store *store, const char *folder, const struct process_header *header) {
    *store->path = 0;
    int fd = folder ? create_file(store, folder, header) : -1;
    if (folder && fd < 0)
        return fd;
    int error = add_span(store, fd, (struct span){.size = SPAN_UNIT});
    if (folder)
        close(fd);
    if (error) {
        if (folder)
            unlink(store->path);
        return error;
    }
    struct process_header *mapped = (struct process_header *)store->spans[0].bytes;
    *mapped = *header;
    mapped->size = sizeof *mapped;
    /* The magic comes last, so that a reader never takes half a header for a whole one. */
    mapped->start = file_start_of("\0\0\0\0\0\0\0", sizeof *mapped);
    PUBLISH(*(uint64_t *)(void *)store->spans[0].bytes, load_word(PROCESS_MAGIC));
    PUBLISH(store->header, mapped);
    return 0;
}

int store_reopen(const char *path, ino_t inode) {
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return -errno;
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_ino == inode)
        return fd;
    close(fd);
    return -ESTALE;
}

static int grow(struct store *store, uint64_t wanted) {
    if (store->span_count == MOST_SPANS)
        return -EFBIG;
    int fd = *store->path ? store_reopen(store->path, store->inode) : -1;
    if (*store->path && fd < 0)
        return fd;
    uint64_t end = store->header->size;
    struct span span = {.offset = end, .size = ROUND_UP(MAX(wanted, end / 16), SPAN_UNIT)};
    int error = add_span(store, fd, span);
    if (fd >= 0)
        close(fd);
    return error;
}

static uint64_t room(const struct store *store) {
    const struct span *last = &store->spans[store->span_count - 1];
    return last->offset + last->size - store->header->size;
}

static struct chunk *add_chunk(struct store *store, uint64_t size, uint32_t thread) {
    const struct span *last = &store->spans[store->span_count - 1];
    struct chunk *chunk = (struct chunk *)(last->bytes + (store->header->size - last->offset));
    *chunk =
        (struct chunk){{RECORD_CHUNK, (uint32_t)size}, .used = sizeof *chunk, .thread = thread};
    PUBLISH(store->header->size, store->header->size + size);
    return chunk;
}

bool store_extend(struct store *store, struct arena *arena, size_t size) {
    uint64_t needed = sizeof(struct chunk) + ROUND_UP(size, RECORD_UNIT);
    if (room(store) < needed) {
        if (store->header->full_errno)
            return false;
        if (room(store))
            add_chunk(store, room(store), 0);
        int error = grow(store, needed);
        if (error) {
            STORE(store->header->full_errno, -error);
            return false;
        }
    }
    uint64_t usual = arena->chunk ? 2 * (uint64_t)arena->chunk->record.size : 0;
    usual = MIN(MAX(usual, FIRST_CHUNK), LARGEST_CHUNK);
    struct chunk *chunk = add_chunk(store, MIN(MAX(needed, usual), room(store)), arena->thread);
    chunk->previous = arena->chunk;
    arena->chunk = chunk;
    return true;
}

static struct record *record_at(struct chunk *chunk, uint32_t offset) {
    return (struct record *)((char *)chunk + offset);
}

void *arena_reserve(struct arena *arena, enum record_type type, size_t size) {
    struct chunk *chunk = arena->chunk;
    size = ROUND_UP(size, RECORD_UNIT);
    if (!chunk || size > chunk->record.size - chunk->used)
        return NULL;
    struct record *record = record_at(chunk, chunk->used);
    *record = (struct record){type, (uint32_t)size};
    return record;
}

void arena_publish(struct arena *arena) {
    struct chunk *chunk = arena->chunk;
    PUBLISH(chunk->used, chunk->used + record_at(chunk, chunk->used)->size);
}

struct record *arena_next(const struct arena *arena, struct arena_position *position) {
    if (!position->offset)
        *position = (struct arena_position){arena->chunk, sizeof(struct chunk)};
    while (position->chunk && position->offset >= position->chunk->used)
        *position = (struct arena_position){position->chunk->previous, sizeof(struct chunk)};
    if (!position->chunk)
        return NULL;
    struct record *record = record_at(position->chunk, position->offset);
    position->offset += record->size;
    return record;
}
