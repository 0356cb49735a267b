/* The MPI call that a thread was in when its process's data ended. */
#pragma once

#include "reader/profile/profile.h"
#include "store/sites.h"

struct open_call {
    int32_t tid;
    int64_t ns;         /* How long it has lasted, or 0 if the thread is in no call. */
    bool is_polling;    /* It is really many tests, which have all found nothing. */
    int64_t longest_ns; /* Of the thread's finished calls. */
    int64_t quiet_ns;   /* Since one last finished. */
    struct mpi_site_record site;
    const char *name;
    uint32_t partner_count;
    struct mpi_partner partners[MOST_PARTNERS]; /* The first awaits nobody if there are none. */
};

/* Reads a record of the type RECORD_MPI_THREAD. */
struct open_call open_call_of(struct profile *profile, struct loaded *loaded,
                              const struct optional_record *optional);
