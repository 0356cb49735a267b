/* The `takt run`s of one job, of which a launcher has started one for each rank.
 *
 * They share a profile, and agree on who reports through empty files in it. That needs no
 * common clock, and each wait has a limit, since some ranks may not be under takt at all. */
#pragma once

#include "base/arena.h"
#include "store/format.h"

struct rendezvous;

/* While this is on, an exit with a failure ends the whole job. */
void rendezvous_setting_up(bool on);

/* Returns NULL unless this command is one of several ranks. Otherwise it becomes the run's owner.
 */
struct rendezvous *rendezvous_find(struct arena *arena, struct run_header *run);

/* Joins the job's profile, or starts it as place_create does, and returns its path. */
const char *rendezvous_join(struct rendezvous *rendezvous, const char *wanted, bool force,
                            const struct run_header *run);

/* After the command's end. Calls `conclude` if this rank is to report, or is the last, or both. */
void rendezvous_leave(struct rendezvous *rendezvous, bool failed,
                      void (*conclude)(void *data, bool reports, bool last), void *data);
