/* An OTF2 archive as it is written: first each location's events, and then the definitions. */
#pragma once

#include "reader/export/export.h"

#include <otf2/otf2.h>

struct location {
    const char *name;
    uint32_t process; /* Its index in `processes`. */
    bool is_thread;
    uint64_t events;
};

struct location_group {
    const char *name;
    uint32_t host;
};

struct communicator {
    bool has_collectives; /* Then it has the ranks that took part, and otherwise them all. */
    index_list members;   /* In rising order. */
    struct map places;    /* Among those, by rank. */
};

struct archive {
    struct arena *arena;
    struct exporter *exporter;
    OTF2_Archive *handle;
    ARRAY(struct location) locations;
    ARRAY(struct location_group) processes;
    struct texts hosts;
    index_list regions; /* Their names. */
    struct map region_of_name;
    index_list rank_locations; /* For each rank, one more than its location, or 0. */
    ARRAY(struct communicator) communicators;
    struct map communicator_of_number[2]; /* Of messages, and of collectives. */
    uint64_t last_ns;
};

/* Makes the folder, ready for events. */
void archive_open(struct archive *archive);

/* Fails the arena with OTF2's own reason, unless all is well. */
void archive_check(const struct archive *archive, bool is_well);

#define CHECKED(archive, call) archive_check(archive, (call) == OTF2_SUCCESS)

/* What OTF2 calls a blocking collective, and the role of its region. Returns false for any other
 * name. */
bool collective_of(const char *name, OTF2_CollectiveOp *operation, OTF2_RegionRole *role);

void archive_define(struct archive *archive);
