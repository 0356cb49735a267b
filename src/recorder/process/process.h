/* Starting the recorder, and the process's data. */
#pragma once

#include "recorder/process/state.h"

/* Reads the settings, once. Returns false if the recorder cannot be used from this call. */
bool recorder_start(void);

/* Starts this process's data if it has none yet. Needs the lock. Returns false if it cannot. */
bool process_open(void);

/* The same, but it takes the lock itself. */
bool process_has_data(void);

/* Room for a record in chunks that the caller alone writes, or NULL. May take the lock. */
void *process_reserve_in(struct chunk_list *chunks, enum record_type type, size_t size);

/* Renews the latest anchor, so that a killed process still gives a good clock rate. */
void process_anchor(void);

void process_set_rank(int32_t rank, uint32_t ranks);

/* The header's `counted_elsewhere`, for a process in this state. */
bool process_is_counted_elsewhere(enum process_state state);
