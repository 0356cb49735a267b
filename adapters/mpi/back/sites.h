/* The places in the program that call MPI, past any bindings or other tools that lie between. */
#pragma once

#include "base/registry.h"
#include "store/sites.h"

/* A record of times is found by one number, which has its partner and then these, at these bits. */
enum {
    KEY_SIZE = 32,
    KEY_AWAITS = 40,
    KEY_SITE = 43,
};

struct site {
    uintptr_t address;
    const void *below; /* The function that it calls, or the site of the frame below. */
    uint32_t further;  /* If not 0, its code is MPI's, and this word of the stack has its caller. */
    uint32_t epoch;    /* That in which the rest was last known to be right. */
    uint64_t key;      /* What the keys of its times start from. */
    uint32_t id;
    struct mpi_times_record *latest;
    struct mpi_site_record *record;
};

/* One thread's. */
struct sites {
    struct site *recent[256]; /* By address. None is NULL. */
    struct registry all;
};

/* A call, as its wrapper finds it. */
struct origin {
    uintptr_t address;      /* That it returns to. */
    const uintptr_t *stack; /* The caller's stack pointer. */
};

#define ORIGIN ((struct origin){(uintptr_t)__builtin_return_address(0), __builtin_dwarf_cfa()})

void sites_start(struct sites *sites);

/* It changes with each reset, and each time that code is unloaded. */
ALWAYS_INLINE uint32_t sites_epoch(const struct process_header *header) {
    return LOAD(header->generation) + LOAD(header->unloads);
}

ALWAYS_INLINE struct site **site_slot(struct sites *sites, uintptr_t address) {
    return &sites->recent[(address ^ address >> 8) % COUNT_OF(sites->recent)];
}

/* The site of a call, if it is a recent one that needs no look at the stack, or NULL. */
ALWAYS_INLINE struct site *site_if_plain(struct sites *sites, const void *function,
                                         uintptr_t address, uint32_t epoch) {
    struct site *site = *site_slot(sites, address);
    return site->address == address && site->below == function && site->epoch == epoch &&
                   !site->further
               ? site
               : NULL;
}

/* The site of any call that has been seen in this epoch, or NULL. */
struct site *site_find(struct sites *sites, const void *function, struct origin origin,
                       uint32_t epoch);

/* Makes the site, or brings it up to date. `wanted` has the function's name and kind. Returns NULL
 * if there is no room. */
struct site *site_add(struct sites *sites, const void *function, struct origin origin,
                      uint32_t epoch, struct mpi_site_record wanted);
