#include "mpi/back/caller.h"

#include "mpi/back/library.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_TIMES = 4096, /* For each thread. Further records tell no partners apart. */
    SMALL_BYTES = 1024,
    QUICK_SLACK = 1000, /* In ticks. */
};

THREAD_LOCAL struct caller *this_caller;
static struct caller *spare_callers;
static pthread_key_t exit_key;

static void retire(void *data) {
    struct caller *caller = data;
    if (caller != this_caller)
        return;
    this_caller = NULL;
    STORE(caller->record->tid, 0);
    lock_tables();
    caller->next_spare = spare_callers;
    spare_callers = caller;
    unlock_tables();
}

/* The records belong to the parent. */
static void leave_in_child(void) {
    this_caller = spare_callers = NULL;
}

static bool has_exit_key;

static void set_up(void) {
    has_exit_key = pthread_key_create(&exit_key, retire) == 0;
    pthread_atfork(NULL, NULL, leave_in_child);
}

static struct caller *new_caller(void) {
    struct caller *caller = calloc(1, sizeof *caller);
    struct mpi_thread_record empty = {0};
    if (caller && (caller->record = takt_adapter_record(RECORD_MPI_THREAD, &empty, sizeof empty))) {
        caller->header = takt_adapter_header();
        sites_start(&caller->sites);
        return caller;
    }
    free(caller);
    return NULL;
}

struct caller *caller_start(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    lock_tables();
    pthread_once(&once, set_up);
    struct caller *caller = spare_callers ? spare_callers : new_caller();
    spare_callers = spare_callers ? spare_callers->next_spare : NULL;
    if (caller && has_exit_key)
        pthread_setspecific(exit_key, caller);
    unlock_tables();
    if (caller)
        STORE(caller->record->tid, (int32_t)syscall(SYS_gettid));
    return this_caller = caller;
}

/* Four to each doubling. */
static uint64_t size_class_of(uint64_t bytes) {
    unsigned shift = 61 - (unsigned)__builtin_clzll(bytes);
    return 4 * (shift - 1) + (bytes >> shift);
}

static NOINLINE struct mpi_times_record *add_times(struct caller *caller, uint64_t key) {
    uint8_t awaits = key >> KEY_AWAITS & 7;
    if (caller->times_count >= MOST_TIMES)
        key =
            key >> 32 << 32 | (awaits == AWAITS_COLLECTIVE ? COMM_UNKNOWN : (uint32_t)PEER_UNKNOWN);
    struct mpi_times_record *times = registry_get(&caller->times, key);
    if (times)
        return times;
    struct mpi_times_record fresh = {.site = caller->site->id,
                                     LOAD(caller->header->generation),
                                     awaits,
                                     (uint8_t)(key >> KEY_SIZE),
                                     .partner = (uint32_t)key,
                                     .least = UINT64_MAX / 4,
                                     .key = key};
    int saved_errno = errno;
    times = takt_adapter_record(RECORD_MPI_TIMES, &fresh, sizeof fresh);
    if (times)
        registry_put(&caller->times, key, times);
    else
        takt_adapter_incidents(INCIDENT_NO_SPACE, 1, NULL);
    caller->times_count++;
    errno = saved_errno;
    return times;
}

static NOINLINE struct mpi_times_record *find_times(struct caller *caller, uint64_t key) {
    struct mpi_times_record *times = registry_get(&caller->times, key);
    if (!times && !(times = add_times(caller, key)))
        return NULL;
    uint32_t generation = LOAD(caller->header->generation);
    if (times->generation != generation) {
        times->calls = times->bytes = times->moved = times->untimed = times->total = 0;
        times->span = times->slow_calls = times->slow_total = 0;
        times->least = UINT64_MAX / 4;
        PUBLISH(times->generation, generation);
    }
    return caller->site->latest = times;
}

/* For a call that is slow, or the quickest so far. Its time is not in the total yet. */
static NOINLINE void add_unusual(struct caller *caller, struct mpi_times_record *times,
                                 uint64_t ticks) {
    if (caller->site->record->kind != MPI_CALL_LIFE)
        caller->record->longest = MAX(caller->record->longest, ticks);
    if (ticks > times->least) {
        times->slow_calls++;
        times->slow_total += ticks;
        return;
    }
    times->least = ticks;
    times->span = ticks + QUICK_SLACK;
    /* What seemed quick so far may turn out to have been waiting. */
    uint64_t timed = times->calls - 1 - times->untimed;
    if ((ticks + times->span) * (timed - times->slow_calls) < times->total - times->slow_total) {
        times->slow_calls = timed;
        times->slow_total = times->total;
    }
}

static NOINLINE void add_poll(struct mpi_thread_record *record, struct adapter_ending call) {
    record->poll_total = (record->poll_began ? record->poll_total : 0) + call.ticks;
    record->poll_began = record->poll_began ? record->poll_began : call.ended - call.ticks;
}

void caller_end(struct caller *caller, struct takt_site_ *region) {
    struct adapter_ending call = takt_adapter_end(region);
    uint64_t moved = caller->bytes + caller->awaited_bytes;
    uint64_t key = caller->key;
    if (UNLIKELY(moved >= SMALL_BYTES))
        key |= size_class_of(moved) << KEY_SIZE;
    struct mpi_times_record *times = caller->site->latest;
    if (UNLIKELY(!times || times->key != key) && !(times = find_times(caller, key)))
        return;
    times->calls++;
    times->bytes += caller->bytes;
    times->moved += moved;
    if (UNLIKELY(!call.ended)) {
        times->untimed++;
        return;
    }
    if (UNLIKELY(call.ticks - times->least > times->span))
        add_unusual(caller, times, call.ticks);
    times->total += call.ticks;
    caller->record->ended = call.ended;
    if (UNLIKELY(times->size_class == SIZE_POLL))
        add_poll(caller->record, call);
    else
        caller->record->poll_began = 0;
}
