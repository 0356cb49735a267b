/* A thread that calls MPI: the call that it is in, and its times at each site. */
#pragma once

#include "mpi/back/sites.h"
#include "recorder/adapter_api/adapter.h"

struct caller {
    struct mpi_thread_record *record;
    const struct process_header *header;

    /* Of the present call. */
    struct site *site;
    uint64_t key;
    uint64_t bytes;
    uint64_t awaited_bytes; /* Those of requests, which were counted as they started. */

    struct registry times;
    uint32_t times_count;
    struct caller *next_spare;
    struct sites sites;
};

/* NULL until the thread has made a call. */
extern THREAD_LOCAL struct caller *this_caller;

/* Makes the thread's, and returns it, or NULL if there is no room. */
struct caller *caller_start(void);

ALWAYS_INLINE void caller_begin(struct caller *caller, struct site *site) {
    caller->site = site;
    caller->key = site->key;
    caller->bytes = caller->awaited_bytes = 0;
    caller->record->site = site->id;
    caller->record->partner_count = 0;
}

/* Ends the call's region, and adds the call to its site. */
void caller_end(struct caller *caller, struct takt_site_ *region);

/* Says whom the present call waits for. */
ALWAYS_INLINE void caller_awaits(struct caller *caller, struct mpi_partner partner) {
    struct mpi_thread_record *record = caller->record;
    record->partners[0] = partner;
    record->partner_count = 1;
    caller->key = caller->site->key | (uint64_t)partner.awaits << KEY_AWAITS |
                  (partner.awaits == AWAITS_COLLECTIVE ? partner.comm : (uint32_t)partner.peer);
}

ALWAYS_INLINE void caller_set_peer(struct caller *caller, int32_t peer) {
    caller->key = caller->key >> 32 << 32 | (uint32_t)peer;
}
