#include "store/write/writer.h"

#include "base/digits.h"
#include "base/hash.h"
#include "base/os/private_fds.h"
#include "base/system.h"
#include "base/text.h"
#include "store/files/folder.h"
#include "store/files/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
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
    if (!span->bytes)
        return -errno;
    /* Or the first store would have the kernel clear every page, of which a short run uses two. */
    if (!span->offset)
        madvise(span->bytes, span->size, MADV_RANDOM);
    return 0;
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

char *store_file_name(char name[MEMBER_SIZE], const char *host, int32_t pid, uint32_t image) {
    enum {
        HOST_SIZE = sizeof(struct process_header){0}.host
    };
    _Static_assert(HOST_SIZE + sizeof "-4294967295-4294967295" WATCH_SUFFIX <= MEMBER_SIZE,
                   "a file's name fits");
    char *at = name;
    for (; *host && at < name + HOST_SIZE - 1; host++)
        *at++ = (char)(*host == '/' ? '_' : *host);
    at = digits_put(stpcpy(at, "-"), (uint32_t)pid);
    stpcpy(digits_put(stpcpy(at, "-"), image), PROCESS_SUFFIX);
    return name;
}

static int create_file(struct store *store, const char *folder,
                       const struct process_header *header) {
    /* An exec, or a reused process id, meets the earlier file and takes the next number. */
    for (;;) {
        char name[MEMBER_SIZE];
        store_file_name(name, header->host, writer_of(header)->pid, ++store->images);
        if (header->coverage.kind == COVERAGE_OUTSIDE)
            stpcpy(strrchr(name, '.'), WATCH_SUFFIX);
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

/* As mkostemp, which a signal handler must not call: the file is new, has a name that cannot be
 * foreseen, and is this user's alone. */
static int create_temporary(char *pattern) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    uint8_t random[sizeof "XXXXXX" - 1];
    char *tail = pattern + strlen(pattern) - sizeof random;
    int fd;
    do {
        if (syscall(SYS_getrandom, random, sizeof random, 0) != sizeof random)
            return -1;
        for (size_t i = 0; i < sizeof random; i++)
            tail[i] = letters[random[i] % (sizeof letters - 1)];
        fd = open(pattern, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    } while (fd < 0 && errno == EEXIST);
    return fd;
}

static int map_on_node(struct store *store, char path[STAGED_SIZE], struct span span) {
    text_copy(path, STAGED_SIZE, store->stage);
    int fd = *path ? create_temporary(path) : -1;
    struct stat status;
    store->on_node = fd >= 0 && fstat(fd, &status) == 0 && add_span(store, fd, span) == 0;
    if (fd >= 0)
        close(fd);
    if (store->on_node) {
        store->staged_inode = status.st_ino;
        return 0;
    }
    if (fd >= 0)
        unlink(path);
    *path = 0;
    return add_span(store, -1, span);
}

static struct process_header *start_data(const struct store *store,
                                         const struct process_header *header, const char *staged) {
    struct process_header *mapped = (struct process_header *)store->spans[0].bytes;
    *mapped = *header;
    mapped->size = sizeof *mapped;
    text_copy(mapped->staged, sizeof mapped->staged, staged);
    /* The magic comes last, so that a reader never takes half a header for a whole one. */
    mapped->start = file_start_of("\0\0\0\0\0\0\0", sizeof *mapped);
    PUBLISH(*(uint64_t *)(void *)store->spans[0].bytes, load_word(PROCESS_MAGIC));
    return mapped;
}

struct opening {
    struct store *store;
    const char *folder;
    const struct process_header *header;
};

static int open_store(void *data) {
    struct store *store = ((struct opening *)data)->store;
    const char *folder = ((struct opening *)data)->folder;
    const struct process_header *header = ((struct opening *)data)->header;
    int fd = folder ? create_file(store, folder, header) : -1;
    if (folder && fd < 0)
        return fd;
    bool staging = folder && store->stage;
    char staged[STAGED_SIZE] = "";
    struct span first = {.size = SPAN_UNIT};
    int error = staging ? map_on_node(store, staged, first) : add_span(store, fd, first);
    if (folder)
        close(fd);
    struct process_header *mapped = error ? NULL : start_data(store, header, staged);
    if (mapped && staging &&
        (error = stage_copy(store->path, store->spans, 1, &store->inode, NULL))) {
        pages_put(mapped, SPAN_UNIT);
        if (store->on_node)
            unlink(staged);
        store->span_count = store->on_node = 0;
    }
    if (error && folder)
        unlink(store->path);
    if (!error)
        PUBLISH(store->header, mapped);
    return error;
}

int store_open(struct store *store, const char *folder, const struct process_header *header) {
    struct opening opening = {store, folder, header};
    *store->path = 0;
    return folder ? with_private_fds(open_store, &opening) : open_store(&opening);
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

struct growth {
    struct store *store;
    struct span span;
};

static int add_to_file(void *data) {
    struct store *store = ((struct growth *)data)->store;
    int fd = -1;
    /* If a staged file has gone, memory does as well, since the copies are made from that. */
    if (LOAD(store->on_node))
        fd = store_reopen(store->header->staged, store->staged_inode);
    else if (!store->stage && (fd = store_reopen(store->path, store->inode)) < 0)
        return fd;
    int error = add_span(store, fd, ((struct growth *)data)->span);
    if (fd >= 0)
        close(fd);
    return error;
}

static int grow(struct store *store, uint64_t wanted) {
    if (store->span_count == MOST_SPANS)
        return -EFBIG;
    uint64_t end = store->header->size;
    struct span span = {.offset = end, .size = ROUND_UP(MAX(wanted, end / 16), SPAN_UNIT)};
    return *store->path ? with_private_fds(add_to_file, &(struct growth){store, span})
                        : add_span(store, -1, span);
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

bool store_extend(struct store *store, struct chunk_list *chunks, size_t size) {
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
    uint64_t usual = chunks->chunk ? 2 * (uint64_t)chunks->chunk->record.size : 0;
    usual = MIN(MAX(usual, FIRST_CHUNK), LARGEST_CHUNK);
    struct chunk *chunk = add_chunk(store, MIN(MAX(needed, usual), room(store)), chunks->thread);
    chunk->previous = chunks->chunk;
    chunks->chunk = chunk;
    return true;
}

static struct record *record_at(struct chunk *chunk, uint32_t offset) {
    return (struct record *)((char *)chunk + offset);
}

void *chunks_reserve(struct chunk_list *chunks, enum record_type type, size_t size) {
    struct chunk *chunk = chunks->chunk;
    size = ROUND_UP(size, RECORD_UNIT);
    if (!chunk || size > chunk->record.size - chunk->used)
        return NULL;
    struct record *record = record_at(chunk, chunk->used);
    *record = (struct record){type, (uint32_t)size};
    return record;
}

void *store_reserve(struct store *store, struct chunk_list *chunks, enum record_type type,
                    size_t size) {
    void *record = chunks_reserve(chunks, type, size);
    return record || !store_extend(store, chunks, size) ? record
                                                        : chunks_reserve(chunks, type, size);
}

void chunks_publish(struct chunk_list *chunks) {
    struct chunk *chunk = chunks->chunk;
    PUBLISH(chunk->used, chunk->used + record_at(chunk, chunk->used)->size);
}

struct record *chunks_next(const struct chunk_list *chunks, struct chunks_position *position) {
    if (!position->offset)
        *position = (struct chunks_position){chunks->chunk, sizeof(struct chunk)};
    while (position->chunk && position->offset >= position->chunk->used)
        *position = (struct chunks_position){position->chunk->previous, sizeof(struct chunk)};
    if (!position->chunk)
        return NULL;
    struct record *record = record_at(position->chunk, position->offset);
    position->offset += record->size;
    return record;
}
