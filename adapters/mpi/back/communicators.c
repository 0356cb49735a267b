#include "mpi/back/communicators.h"

#include "base/hash.h"
#include "base/registry.h"
#include "recorder/adapter_api/adapter.h"

#include <stdlib.h>

enum {
    BATCH = 256
};

struct communicator {
    MPI_Comm handle;
    uint64_t id;
    uint64_t children;
    uint32_t holders;
    int32_t size;    /* Of the group that messages name. 0 until the first message. */
    MPI_Group group; /* That group. */
    uint32_t *ranks; /* For each member, 0 if not yet known, or its world rank plus 2. */
    uint32_t number; /* It also tells the parts of a split apart. */
    struct mpi_comm_record *record; /* NULL if its collectives cannot be counted. */
    struct communicator *next;
    struct communicator **link;
};

static struct registry by_handle;
static struct registry founded; /* How many there have been with the same members and tag. */
static struct communicator *all;
static struct communicator unknown_communicator = {.size =
                                                       -1}; /* Stands in when memory has run out. */
static struct communicator *retired;                        /* Each keeps a record that is free. */
static uint64_t world_children;

static uint64_t mix(uint64_t hash, uint64_t word) {
    return hash_word(hash_word(hash + GOLDEN_RATIO) ^ word) + word;
}

/* The functions from here to the public ones need the lock. */
static void close_group(struct communicator *known) {
    if (known->size > 0)
        mpi.Group_free(&known->group);
    STORE(known->size, -1);
}

static void let_go(struct communicator *known) {
    if (!known || known == &unknown_communicator ||
        __atomic_sub_fetch(&known->holders, 1, __ATOMIC_ACQ_REL))
        return;
    close_group(known);
    *known->link = known->next;
    if (known->next)
        known->next->link = known->link;
    free(known->ranks);
    if (known->record && world.comm_record) {
        STORE(known->record->comm, COMM_UNKNOWN);
        known->next = retired;
        retired = known;
    } else {
        free(known);
    }
}

static struct communicator *add(MPI_Comm comm, uint64_t id) {
    struct communicator *stale = registry_get(&by_handle, KEY_OF(comm));
    struct communicator *known = malloc(sizeof *known);
    if (known)
        *known = (struct communicator){
            .handle = comm, .id = id, .holders = 1, .next = all, .link = &all};
    if (!registry_put(&by_handle, KEY_OF(comm), known) || !known) {
        free(known);
        return &unknown_communicator;
    }
    if (all)
        all->link = &known->next;
    all = known;
    let_go(stale);
    return known;
}

static uint64_t hash_group(int (*group_of)(MPI_Comm, MPI_Group *), MPI_Comm comm) {
    MPI_Group group;
    if (group_of(comm, &group) != MPI_SUCCESS)
        return 0;
    int size = 0;
    mpi.Group_size(group, &size);
    uint64_t hash = 0;
    for (int first = 0; first < size; first += BATCH) {
        int members[BATCH];
        int ranks[BATCH];
        int count = MIN(size - first, BATCH);
        for (int i = 0; i < count; i++)
            members[i] = first + i;
        mpi.Group_translate_ranks(group, count, members, world.group, ranks);
        for (int i = 0; i < count; i++)
            hash = mix(hash, (uint32_t)ranks[i]);
    }
    mpi.Group_free(&group);
    return hash;
}

/* A sum, because the two sides of an intercommunicator see its groups the other way round. */
static uint64_t hash_members(MPI_Comm comm) {
    int is_inter = 0;
    if (!LOAD(world.size) || mpi.Comm_test_inter(comm, &is_inter) != MPI_SUCCESS)
        return 0;
    return hash_group(mpi.Comm_group, comm) +
           (is_inter ? hash_group(mpi.Comm_remote_group, comm) : 0);
}

static int first_member(MPI_Group group) {
    int found = MPI_UNDEFINED;
    mpi.Group_translate_ranks(group, 1, &(int){0}, world.group, &found);
    return found;
}

static void open_group(struct communicator *known) {
    int is_inter = 0;
    int size = -1;
    if (mpi.Comm_test_inter(known->handle, &is_inter) == MPI_SUCCESS &&
        (is_inter ? mpi.Comm_remote_group : mpi.Comm_group)(known->handle, &known->group) ==
            MPI_SUCCESS) {
        mpi.Group_size(known->group, &size);
        known->ranks = calloc((size_t)size, sizeof *known->ranks);
        int first = first_member(known->group);
        MPI_Group own;
        if (is_inter && mpi.Comm_group(known->handle, &own) == MPI_SUCCESS) {
            first = MIN(first, first_member(own));
            mpi.Group_free(&own);
        }
        known->number = (uint32_t)mix(known->id, (uint32_t)first) | 2 * COMM_WORLD;
    }
    PUBLISH(known->size, size);
}

/* Only a communicator that has been open since it was made has had all its collectives counted. */
static void open_new(struct communicator *known) {
    if (known == &unknown_communicator || !LOAD(world.size))
        return;
    open_group(known);
    struct mpi_comm_record fresh = {.comm = known->number, (uint32_t)known->size};
    struct communicator *earlier = retired;
    if (!earlier) {
        known->record = takt_adapter_record(RECORD_MPI_COMM, &fresh, sizeof fresh);
        return;
    }
    retired = earlier->next;
    known->record = earlier->record;
    free(earlier);
    fresh.record = known->record->record;
    *known->record = fresh;
}

/* One that was made behind the wrappers' back is known by its members alone. */
static struct communicator *get(MPI_Comm comm) {
    struct communicator *known = registry_get(&by_handle, KEY_OF(comm));
    return known ? known : add(comm, hash_members(comm));
}

struct communicator *communicator_find(MPI_Comm comm) {
    struct communicator *known = registry_get(&by_handle, KEY_OF(comm));
    if (LIKELY(known && ACQUIRE(known->size)))
        return known;
    if (!LOAD(world.size))
        return &unknown_communicator;
    lock_tables();
    known = get(comm);
    if (!known->size)
        open_group(known);
    unlock_tables();
    return known;
}

struct communicator *communicator_if_open(MPI_Comm comm) {
    struct communicator *known = registry_get(&by_handle, KEY_OF(comm));
    return known && ACQUIRE(known->size) > 0 ? known : NULL;
}

uint32_t communicator_number(const struct communicator *known) {
    return known ? known->number : COMM_UNKNOWN;
}

struct mpi_comm_record *communicator_record(MPI_Comm comm) {
    if (comm == mpi.world || !world.comm_record)
        return world.comm_record;
    struct communicator *known = communicator_if_open(comm);
    return known ? known->record : NULL;
}

struct route route_elsewhere(struct communicator *known, int rank) {
    if (rank < 0 || rank >= LOAD(known->size) || !known->ranks)
        return (struct route){NO_PEER, 0};
    uint32_t stored = LOAD(known->ranks[rank]);
    if (UNLIKELY(!stored)) {
        int found = MPI_UNDEFINED;
        mpi.Group_translate_ranks(known->group, 1, &rank, world.group, &found);
        stored = (uint32_t)MAX(found, NO_PEER) + 2;
        STORE(known->ranks[rank], stored);
    }
    return (struct route){(int32_t)(stored - 2), known->id};
}

struct communicator *communicator_hold(struct communicator *known) {
    if (known && known != &unknown_communicator)
        FETCH_ADD(known->holders, 1);
    return known;
}

void communicator_release(struct communicator *held) {
    if (!held || held == &unknown_communicator)
        return;
    for (uint32_t holders = LOAD(held->holders); holders > 1;)
        if (__atomic_compare_exchange_n(&held->holders, &holders, holders - 1, true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
            return;
    lock_tables();
    let_go(held);
    unlock_tables();
}

/* Members make their collective calls in the same order, so they count alike. The parts of a split
 * share an id, but no pair of ranks. */
void communicator_derived(struct communicator *parent, MPI_Comm made, bool is_ready) {
    lock_tables();
    uint64_t id = parent ? mix(parent->id, ++parent->children) : mix(0, ++world_children);
    struct communicator *known = made == mpi.no_comm ? NULL : add(made, id);
    if (known && is_ready)
        open_new(known);
    unlock_tables();
}

void communicator_founded(MPI_Comm made, int tag) {
    if (made == mpi.no_comm)
        return;
    lock_tables();
    uint64_t key = mix(hash_members(made), (uint32_t)tag) | 1;
    uintptr_t number = (uintptr_t)registry_get(&founded, key) + 1;
    registry_put(&founded, key, (void *)number);
    open_new(add(made, mix(key, number)));
    unlock_tables();
}

struct communicator *communicator_withdraw(MPI_Comm comm) {
    lock_tables();
    struct communicator *known = registry_get(&by_handle, KEY_OF(comm));
    if (known && !registry_put(&by_handle, KEY_OF(comm), NULL))
        known = NULL;
    unlock_tables();
    return known;
}

void communicator_settle(struct communicator *withdrawn, int result) {
    if (!withdrawn)
        return;
    lock_tables();
    if (result == MPI_SUCCESS || !registry_put(&by_handle, KEY_OF(withdrawn->handle), withdrawn))
        let_go(withdrawn);
    unlock_tables();
}

void communicators_drop(void) {
    lock_tables();
    for (struct communicator *known = all; known; known = known->next)
        close_group(known);
    unlock_tables();
}
