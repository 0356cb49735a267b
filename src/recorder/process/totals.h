/* Counts every process and its CPU time, without a file for each.
 *
 * The first process of a run or of a rank has a file, whose header holds totals. Its descendants
 * map that header, and one that ends with no file of its own adds itself there. A fork inherits the
 * mapping, so this still works once a process can open nothing. */
#pragma once

#include "store/format.h"

/* Maps the totals that the environment names, and copies the header that they are in. Returns false
 * if this process has none to add to. */
bool totals_join(struct process_header *header);

/* Unless it has joined others, gives this process a file, and its descendants the totals in it. */
void totals_start(bool (*make_file)(void));

/* About how many processes had added themselves when this one began. */
uint64_t totals_processes(void);

/* Notes that this process is about to exit. One that has used much time gets a file instead. */
void totals_note_exit(bool (*make_file)(void));

/* The same for a process that runs in its parent's memory. It may have no thread-local variables,
 * errno among them, so this uses none. */
void totals_note_borrowed_exit(void);

/* Notes that it is about to exec. If that fails, the result goes to totals_note_failed_exec. */
bool totals_note_exec(void);
void totals_note_failed_exec(bool was_lost);

/* Tells the profile that this process could not make its file. Needs the process's lock. */
void totals_note_loss(int error);
