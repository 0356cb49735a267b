/* The ids and titles under which viewers show processes and threads.
 *
 * Viewers take an id to be unique in a file, but ids recur across machines, after an exec and over
 * time. So the first to have an id keeps it, and later ones get a number that Linux never gives. */
#pragma once

#include "reader/export/export.h"

struct roster {
    struct exporter *exporter;
    uint8_t *taken; /* A bit for each id. */
    int32_t substitutes;
    uint32_t process; /* The latest, which `pid` and `has_main` describe. */
    int32_t pid;
    bool has_main;
};

struct roster roster_new(struct exporter *exporter);

/* Whether the track is the first of its process. If so, sets `pid`. */
bool roster_add_process(struct roster *roster, const struct track *track);

/* Returns the id of a new track of the latest process. */
int32_t roster_add_thread(struct roster *roster, const struct track *track);

/* The titles are not escaped, and are the caller's to free. */
char *roster_process_title(const struct roster *roster, const struct track *track);
char *roster_thread_title(const struct roster *roster, const struct track *track, int32_t tid);
