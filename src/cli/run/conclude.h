/* What follows a run: the symbols are stored, the report is written, and the files are packed. */
#pragma once

#include "base/settings.h"
#include "reader/report/query.h"
#include "store/format.h"

struct ending {
    char *folder;
    struct query query;
    const struct settings *settings;
    struct run_header *run;
    const char *shown;      /* The folder, for messages. */
    const char *unprofiled; /* A message, or NULL. */
    bool silent;
    bool awaits_spawned;
};

/* Refuses a report that cannot be made, before anything runs. It settles the format. */
void conclude_check_query(struct arena *arena, struct query *query);

/* `data` is a struct ending. Of a job's ranks, one `reports` and one is the `last`. */
void conclude(void *data, bool reports, bool last);

/* Fetches the data of this node's staged processes that died. */
void conclude_recover(char *folder);
