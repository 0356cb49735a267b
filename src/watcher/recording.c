#include "watcher/recording.h"

#include "base/system.h"
#include "store/files/folder.h"
#include "store/files/snapshot.h"
#include "store/files/stage.h"
#include "store/sites.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

void recording_close(struct recording *recording) {
    pages_put(recording->file.bytes, recording->file.size);
    recording->file = (struct span){0};
}

/* A staged process writes to a file on the node, which the profile's copy names. */
static void map_latest(struct recording *recording, const struct identity *identity) {
    recording_close(recording);
    struct process_header header;
    int fd = open(recording->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return;
    bool is_its = pread(fd, &header, sizeof header, 0) == sizeof header &&
                  memcmp(header.start.magic, PROCESS_MAGIC, sizeof header.start.magic) == 0 &&
                  identity_same(&header.identity, identity);
    if (is_its && *header.staged) {
        close(fd);
        fd = stage_open(&header);
    }
    if (fd < 0)
        return;
    if (is_its && snapshot_map(fd, &recording->file) != 0)
        recording->file = (struct span){0};
    close(fd);
}

bool recording_has_grown(const struct recording *recording) {
    const struct process_header *header = (const struct process_header *)recording->file.bytes;
    return ACQUIRE(header->size) > recording->file.size;
}

void recording_refresh(struct recording *recording, const struct run *run,
                       const struct identity *identity) {
    uint32_t before = recording->images;
    char name[MEMBER_SIZE];
    char path[PATH_MAX];
    while (folder_path(path, run->folder,
                       store_file_name(name, run->host, identity->pid, recording->images + 1)) ==
               0 &&
           access(path, F_OK) == 0) {
        memcpy(recording->path, path, sizeof path);
        recording->images++;
    }
    if (recording->images &&
        (recording->images != before || !recording->file.bytes || recording_has_grown(recording)))
        map_latest(recording, identity);
}

const struct process_header *recording_header(const struct recording *recording) {
    const struct process_header *header = (const struct process_header *)recording->file.bytes;
    return header && LOAD(header->state) != PROCESS_REPLACED ? header : NULL;
}

/* The record at an offset, if it is whole and ends before `end`. */
static const struct record *record_at(const struct span *file, uint64_t offset, uint64_t end,
                                      uint32_t *size) {
    if (offset + RECORD_UNIT > end)
        return NULL;
    const struct record *record = (const struct record *)(file->bytes + offset);
    *size = LOAD(record->size);
    return *size && *size % RECORD_UNIT == 0 && *size <= end - offset ? record : NULL;
}

static const struct life_record *life_at(const struct span *file, uint64_t offset, int32_t tid) {
    if (!offset || offset + sizeof(struct life_record) > file->size)
        return NULL;
    const struct life_record *life = (const struct life_record *)(file->bytes + offset);
    return life->record.type == RECORD_LIFE && LOAD(life->tid) == tid && LOAD(life->born_ns) ? life
                                                                                             : NULL;
}

static const struct life_record *found_at(struct recording *recording, uint64_t offset) {
    recording->next_life = offset + sizeof(struct life_record);
    return (const struct life_record *)(recording->file.bytes + offset);
}

const struct life_record *recording_life(struct recording *recording, int32_t tid,
                                         uint64_t *offset) {
    const struct process_header *header = recording_header(recording);
    const struct span *file = &recording->file;
    if (!header || *offset) /* A thread has one record for its whole life. */
        return header ? life_at(file, *offset, tid) : NULL;
    /* Threads are mostly asked for in the order in which they began. */
    if (life_at(file, recording->next_life, tid))
        return found_at(recording, *offset = recording->next_life);
    uint64_t end = MIN(ACQUIRE(header->size), file->size);
    uint32_t chunk_size;
    const struct chunk *chunk;
    for (uint64_t start = sizeof *header;
         (chunk = (const struct chunk *)record_at(file, start, end, &chunk_size));
         start += chunk_size) {
        uint64_t used = start + MIN(ACQUIRE(chunk->used), chunk_size);
        uint32_t size;
        const struct record *record;
        /* These records have their chunks to themselves. */
        for (uint64_t at = start + sizeof *chunk;
             (record = record_at(file, at, used, &size)) && record->type == RECORD_LIFE; at += size)
            if (life_at(file, at, tid))
                return found_at(recording, *offset = at);
    }
    return NULL;
}

uint64_t recording_mpi_bytes(const struct recording *recording) {
    const struct process_header *header = recording_header(recording);
    const struct span *file = &recording->file;
    uint64_t end = header && LOAD(header->rank) >= 0 ? MIN(ACQUIRE(header->size), file->size) : 0;
    uint64_t bytes = 0;
    uint32_t chunk_size;
    const struct chunk *chunk;
    for (uint64_t start = sizeof *header;
         (chunk = (const struct chunk *)record_at(file, start, end, &chunk_size));
         start += chunk_size) {
        uint64_t used = chunk->thread ? 0 : start + MIN(ACQUIRE(chunk->used), chunk_size);
        uint32_t size;
        const struct record *record;
        for (uint64_t at = start + sizeof *chunk; (record = record_at(file, at, used, &size));
             at += size)
            if (record->type == RECORD_MPI_TIMES && size >= sizeof(struct mpi_times_record))
                bytes += LOAD(((const struct mpi_times_record *)record)->bytes);
    }
    return bytes;
}
