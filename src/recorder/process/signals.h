/* Notes the signals that a process sends to end others, and those that its children die of. With
 * both, the reader can tell a worker that the program ended from one that crashed. */
#pragma once

#include <sys/types.h>

/* Comes before the signal is sent. `target` is as kill takes it. */
void signals_note_sending(pid_t target, int number);

void signals_note_death(pid_t child, int number);
