/* The file that the recorder in a running process is writing, as the watcher reads it. */
#pragma once

#include "store/lives.h"
#include "store/write/writer.h"
#include "watcher/run.h"

/* All zero at first. */
struct recording {
    struct span file;
    uint32_t images;    /* How many files the process's id has had. */
    uint64_t next_life; /* The offset after the totals that were found last. */
    char path[PATH_MAX];
};

/* Maps the process's latest file, or more of it. */
void recording_refresh(struct recording *recording, const struct run *run,
                       const struct identity *identity);

/* NULL if the program that the process now runs has no file. */
const struct process_header *recording_header(const struct recording *recording);

/* Whether the file has more than is mapped. It must have a header. */
bool recording_has_grown(const struct recording *recording);

/* The totals of a running thread, or NULL. `offset` is where they were last found, or 0. */
const struct life_record *recording_life(struct recording *recording, int32_t tid,
                                         uint64_t *offset);

/* The bytes of a rank's MPI calls so far. */
uint64_t recording_mpi_bytes(const struct recording *recording);

void recording_close(struct recording *recording);
