/* The one open phase. Each call decides and acts under one lock, so no two openers can race.
 *
 * Whoever opens a phase gets a ticket, and can close that phase and no other with it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum opener {
    OPENER_TRIGGER, /* Gets a phase only if none is open. */
    OPENER_MANUAL,  /* Takes over. */
};

/* Returns a ticket, or 0 if no phase was opened. */
uint64_t phase_open(const char *name, enum opener opener);

/* Closes the ticket's phase, if it is still open. 0 closes nothing. */
void phase_close(uint64_t ticket);

void phase_close_any(void);

/* Closes any phase, and lets no trigger open another, as nothing would close it. */
void phase_close_at_exit(void);

/* The ticket of the open phase, or 0. */
uint64_t phase_ticket(void);

/* The same, with the id of the phase's name, or 0. */
uint64_t phase_describe(uint32_t *name);
