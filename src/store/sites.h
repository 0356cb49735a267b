/* The bytes of MPI's call sites, and of what each thread is waiting for in MPI. */
#pragma once

#include "store/messages.h"

enum {
    RECORD_MPI_SITE = RECORD_MPI_PEER + 1,
    RECORD_MPI_TIMES,
    RECORD_MPI_THREAD,
    RECORD_MPI_COMM,
};

/* A place in the program that calls one of MPI's functions. Several may stand for the same. */
struct mpi_site_record {
    struct record record;
    uint32_t id;
    uint32_t name;
    uint32_t module; /* 0 if the place is not known. */
    uint32_t kind;   /* An enum mpi_call_kind. */
    uint64_t address;
    char spare[32];
};

/* Whom a call can have to wait for. Of several requests, the last kind here counts. */
enum mpi_awaits {
    AWAITS_NOBODY,
    AWAITS_FILE,
    AWAITS_RECEIVER,
    AWAITS_SENDER,
    AWAITS_COLLECTIVE,
    AWAITS_KINDS,
};

enum {
    PEER_UNKNOWN = -1, /* A wildcard, several ranks, or one of another world. */
    ANY_TAG = -1,
    COMM_UNKNOWN = 0,
    COMM_WORLD = 1,
};

/* The other side of a message or of a collective. */
struct mpi_partner {
    uint32_t awaits;
    uint32_t comm; /* A number on which the communicator's members agree. */
    int32_t peer;  /* In MPI_COMM_WORLD. */
    uint32_t tag;  /* For a collective, its number on the communicator, from 1, or else 0. */
};

enum {
    SIZE_POLL = 255 /* In place of a class of sizes: tests and probes that found nothing. */
};

/* One thread's calls at one site that had the same partner, and about the same size. */
struct mpi_times_record {
    struct record record;
    uint32_t site;
    uint32_t generation; /* The figures count only if this equals the header's. */
    uint8_t awaits;
    uint8_t size_class;
    uint16_t spare;
    uint32_t partner; /* A collective's communicator, or else the peer. */
    uint64_t calls;
    uint64_t bytes; /* As the counters have them. */
    uint64_t moved; /* With those of the requests that the calls waited for. */
    uint64_t total;
    uint64_t least;
    uint64_t key;        /* Writer's. */
    uint64_t span;       /* Writer's: a call is slow if it takes this much more than `least`. */
    uint64_t slow_calls; /* Those that took over about twice `least`, */
    uint64_t slow_total; /* and their time. */
    uint64_t untimed;    /* Calls that have no part in the times, as under a budget. */
    char more_spare[24];
};

enum {
    MOST_PARTNERS = 4
};

/* A thread's latest call, or the one that it is in while it has an MPI call's node open. */
struct mpi_thread_record {
    struct record record;
    int32_t tid; /* 0 once it has ended. */
    uint32_t spare;
    uint32_t site;
    uint32_t partner_count;
    uint64_t longest;    /* Of its finished calls, in ticks, to within a factor of 2. */
    uint64_t ended;      /* When the latest finished. */
    uint64_t poll_began; /* If its latest calls have all found nothing, when they began, */
    uint64_t poll_total; /* and their time. */
    uint64_t more_spare;
    struct mpi_partner partners[MOST_PARTNERS];
};

enum {
    RECENT_COLLECTIVES = 8
};

/* A communicator that the rank is a member of. The record of a freed one is used again. */
struct mpi_comm_record {
    struct record record;
    uint32_t comm; /* COMM_UNKNOWN if it has been freed. */
    uint32_t size;
    uint32_t entered;                   /* The number of the rank's latest collective on it. */
    uint32_t names[RECENT_COLLECTIVES]; /* Of the latest few, each at its number's remainder. */
    char spare[12];
};

static_assert(sizeof(struct mpi_site_record) == RECORD_UNIT, "format");
static_assert(sizeof(struct mpi_times_record) == 128, "format");
static_assert(sizeof(struct mpi_thread_record) == 128, "format");
static_assert(sizeof(struct mpi_comm_record) == RECORD_UNIT, "format");
