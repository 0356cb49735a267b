/* MPI's call sites, with their time divided into waiting, transfer and I/O. */
#pragma once

#include "reader/report/report.h"
#include "reader/symbols/symbols.h"
#include "store/sites.h"

#define MPI_LIFE_CALLS "MPI_Init*,MPI_Finalize*,MPI_Abort*"

struct call_site {
    const char *function;
    const char *file;
    int64_t line;
    int64_t address; /* Where there is no line, it tells a function's sites apart. */
    int64_t calls;
    int64_t bytes;
    int64_t total_ns;
    int64_t estimated;
    int64_t io_ns;

    /* These need all the ranks' files, and are absent without them. */
    int64_t wait_ns;
    int64_t waits_ns[AWAITS_KINDS];
    int64_t wait_estimated;
    const char *waits_for;
};

/* What one rank has waited at a site for one partner. */
struct site_wait {
    uint32_t rank;
    uint32_t row;
    uint32_t awaits;
    bool was_quick;   /* Some of its calls did not wait. */
    uint64_t partner; /* A communicator in its world, or a rank, or NONE for an unknown one. */
    double ns;
};

struct sites {
    struct table *table;
    struct map classes_by_key;
    ARRAY(struct transfer_class {
        double typical_ns; /* The least of any rank. */
        uint32_t rank;     /* NONE once a second has such calls. */
    })
    classes;
    uint64_t boot;
    bool has_several_hosts;
    ARRAY(struct site_wait) waits; /* By rank. */
};

/* Calls of one thread at one site that had the same partner, and about the same size. */
struct site_calls {
    uint32_t row;
    uint32_t call; /* In the profile's names. */
    bool is_life;
    enum mpi_awaits awaits;
    uint8_t size_class;
    uint32_t partner;
    double calls;
    double moved;
    double total_ns;
    double quick_calls;
    double quick_ns;
};

typedef ARRAY(struct site_calls) site_calls_list;

extern const struct topic sites_topic;

/* The calls of a process, with those that it is still in. With `adds`, they go into the table. */
site_calls_list sites_read(struct report *report, struct table *table, struct loaded *loaded,
                           bool adds);

/* The first learns how long transfers take. The second then reads every process again. */
void transfers_add(struct arena *arena, struct sites *sites, const struct loaded *loaded,
                   site_calls_list list);
void transfers_find_waits(struct report *report, struct sites *sites);

/* As in "MPI_Send at halo.c:12", escaped. */
const char *site_shown(const struct table *table, uint32_t row);
