/* A profile's folder and its run file, as the recording side uses them. Calls return 0 or -errno,
 * and none allocates. */
#pragma once

#include "store/format.h"

#include <limits.h>

struct file_start file_start_of(const char *magic, size_t header_size);

/* Tells one process image from all others. Its file's name may be used again once it is packed. */
uint64_t folder_image_key(const struct process_header *header, const char *name);

/* Joins a folder and a file name. */
int folder_path(char path[PATH_MAX], const char *folder, const char *name);

/* Makes `path` absolute and drops its trailing slashes. */
int folder_absolute(char out[PATH_MAX], const char *path);

/* Whether another user has taken this name in a folder that is everyone's, such as /tmp. The owner
 * of a profile's folder could read it, or swap its files. */
bool folder_is_planted(const char *folder);

/* How a process takes part in a run. */
struct presence {
    uint64_t daemon; /* As in struct launch. */
    bool holds;      /* Whether to show others that the run goes on, through a lock on its file. */
    int fd; /* Then gets the descriptor that has the lock, for the caller to keep, or -1. */
};

/* Starts a profile in `folder`, which is made if need be. -EEXIST if it holds one already, or is
 * planted. */
int folder_create(const char *folder, const struct run_header *run, struct presence *presence);

/* Whether some process is known to be at work on the run. */
bool folder_is_held(const char *folder);

/* Whether the folder holds a run with this owner. With a `daemon`, an earlier job may have had that
 * owner too. So the run must also be held, or have a rank with that daemon. */
bool folder_has_owner(const char *folder, const struct identity *owner, uint64_t daemon);

/* Takes part in a run that another process has started. */
void folder_join(const char *folder, struct presence *presence);

/* Gives "name.takt" for 1, "name.2.takt" for 2, and so on. */
int folder_numbered(char out[PATH_MAX], const char *folder, int number);

/* Starts a profile, or joins the one that has the same owner. If `folder` holds another run's, a
 * number is put in its name. Returns the number, or 1, if this call started it, and 0 if it joined.
 */
int folder_claim(char folder[PATH_MAX], const struct run_header *run, struct presence *presence);

/* Replaces the header of the run file. */
int folder_update(const char *folder, const struct run_header *run);

/* Lists a process's file in the run file, so that a reader notices if it goes missing. */
int folder_enrol(const char *folder, const char *name);

/* Appends a note to the run file. */
int folder_note(const char *folder, const struct run_note *note);
