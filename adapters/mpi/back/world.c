#include "mpi/back/world.h"

#include "base/system.h"
#include "mpi/back/status.h"
#include "recorder/adapter_api/adapter.h"

#include <ctype.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A program that uses sessions never starts the world, and may have threads. */
struct world world = {.reads_early = MPI_VERSION >= 4};

/* "Open MPI v4.1.4, package: ..." and "MPICH Version:\t4.0.2\n..." give a name and a number. */
static void name_library(char *name, size_t size) {
    static char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    mpi.Get_library_version(text, &length);
    text[strcspn(text, ",\n")] = 0;
    size_t used = 0;
    char *rest;
    for (const char *word = strtok_r(text, " \t:", &rest); word;
         word = strtok_r(NULL, " \t:", &rest)) {
        word += word[0] == 'v' && isdigit((unsigned char)word[1]);
        if (strcasecmp(word, "version") == 0)
            continue;
        if (used + 1 + strlen(word) >= size)
            break;
        if (used)
            name[used++] = ' ';
        used = (size_t)(stpcpy(name + used, word) - name);
    }
}

/* The records belong to the parent. */
static void leave_in_child(void) {
    world.size = 0;
    world.record = NULL;
    world.comm_record = NULL;
    world.tracing = false;
}

static void start(void) {
    int rank = 0;
    int size = 0;
    int threads = MPI_THREAD_MULTIPLE;
    mpi.Comm_rank(mpi.world, &rank);
    mpi.Comm_size(mpi.world, &size);
    mpi.Query_thread(&threads);
    status_try();
    takt_adapter_set_rank(rank, (uint32_t)size);
    const struct settings *settings = takt_adapter_settings();
    world.one_thread = threads != MPI_THREAD_MULTIPLE;
    world.reads_early = !world.one_thread || (settings && settings->trace);
    world.header = takt_adapter_header();
    world.peers = pages_get((size_t)size * sizeof(void *));
    if (!settings || !world.header || !world.peers ||
        mpi.Comm_group(mpi.world, &world.group) != MPI_SUCCESS)
        return;
    pthread_atfork(NULL, NULL, leave_in_child);
    struct mpi_rank_record record = {
        .rank = rank, .ranks = (uint32_t)size, .tid = (int32_t)syscall(SYS_gettid)};
    name_library(record.library, sizeof record.library);
    record.began = takt_adapter_anchor().ticks;
    world.record = takt_adapter_record(RECORD_MPI_RANK, &record, sizeof record);
    struct mpi_comm_record members = {.comm = COMM_WORLD, (uint32_t)size};
    world.comm_record = takt_adapter_record(RECORD_MPI_COMM, &members, sizeof members);
    world.tracing = settings->trace;
    PUBLISH(world.size, size);
}

void world_start(void) {
    int began = 0;
    int ended = 0;
    mpi.Initialized(&began);
    mpi.Finalized(&ended);
    if (!began || ended)
        return;
    int saved_errno = errno;
    lock_tables();
    if (!world.started)
        start();
    PUBLISH(world.started, true);
    unlock_tables();
    errno = saved_errno;
}

void world_stop(void) {
    if (!world.size)
        return;
    if (world.record)
        STORE(world.record->ended, takt_adapter_anchor().ticks);
    STORE(world.size, 0);
    world.tracing = world.reads_early = false;
    mpi.Group_free(&world.group);
}

struct mpi_peer_record *world_renew_peer(int32_t peer) {
    lock_tables();
    uint32_t generation = LOAD(world.header->generation);
    struct mpi_peer_record *record = world.peers[peer];
    if (!record) {
        struct mpi_peer_record fresh = {.peer = peer, .generation = generation};
        record = takt_adapter_record(RECORD_MPI_PEER, &fresh, sizeof fresh);
        PUBLISH(world.peers[peer], record);
    } else if (record->generation != generation) {
        record->sent = record->received = (struct mpi_traffic){0};
        PUBLISH(record->generation, generation);
    }
    unlock_tables();
    if (!record)
        takt_adapter_incidents(INCIDENT_NO_SPACE, 1, NULL);
    return record;
}
