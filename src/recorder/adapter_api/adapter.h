/* What libtakt offers its own adapters beyond the public calls. None of it is a stable interface:
 * an adapter works only with the library that it was built with.
 *
 * Any thread may make these calls at any time. They keep errno. */
#pragma once

#include "base/compiler.h"
#include "base/settings.h"
#include "store/events.h"

#include <takt/takt.h>

/* The recording options, or NULL if the recorder cannot be used from this call. */
EXPORT const struct settings *takt_adapter_settings(void);

/* The header of this process's data, which this call starts if need be, or NULL. In a forked child
 * it is another, and the parent's records are out of bounds. */
EXPORT const struct process_header *takt_adapter_header(void);

/* Now, on the recorder's clock and the system's. */
EXPORT struct anchor takt_adapter_anchor(void);

/* The id of a name in the profile, or 0 if there is no room. Readers demangle a symbol. */
EXPORT uint32_t takt_adapter_name(const char *text, bool is_symbol);

/* The id of the node that the calling thread is in, which may be its root. 0 if it has none. */
EXPORT uint32_t takt_adapter_node(void);

struct adapter_ending {
    uint64_t ended; /* In ticks, or 0 if the call was not timed. */
    uint64_t ticks;
};

/* takt_site_end_, which also says what it has measured. */
EXPORT struct adapter_ending takt_adapter_end(struct takt_site_ *site);

/* The id of the module that has code at an address, or 0, and the address as its file has it. */
EXPORT uint32_t takt_adapter_module(uintptr_t address, uint64_t *in_file);

/* Adds a record of an optional type to the profile, as a copy of `size` bytes that begin with a
 * struct record, which is filled in here. Returns the copy, or NULL if there is no room. It stays
 * where it is, and the caller may go on changing it, an aligned word at a time. */
EXPORT void *takt_adapter_record(uint32_t type, const void *bytes, size_t size);

/* Adds 1 to the first counter and `amount` to the second, in half the time of two calls. Neither
 * may be NULL, and no signal handler may add to them. */
EXPORT void takt_adapter_count(takt_counter *count, takt_counter *sum, int64_t amount);

/* Puts a warning in the profile, and prints it unless `takt run` will. */
EXPORT void takt_adapter_warn(const char *format, ...) PRINTF(1, 2);

/* Counts incidents. The first of a kind keeps `example`, which may be NULL, as its warning. */
EXPORT void takt_adapter_incidents(enum incident kind, uint64_t count, const char *example);

/* This process's place in MPI_COMM_WORLD, which overrides what the launcher's variables said. */
EXPORT void takt_adapter_set_rank(int32_t rank, uint32_t ranks);

/* Runs `callback` on takt's background thread at this interval from now on, though not in a forked
 * child. Returns 0 or -errno. */
EXPORT int takt_adapter_every(int64_t interval_ns, void (*callback)(void));

/* Brackets code of takt's own that uses the heap, so that --heap does not count it. They nest. */
EXPORT void takt_adapter_own_begin(void);
EXPORT void takt_adapter_own_end(void);

/* The rest put events on the timeline, and do nothing unless the run is traced. */

/* An arrow goes from its one start to each of its ends, which have the same id. Either may be
 * recorded first, and lies in the calling thread's innermost open region. An id is any number
 * other than 0 that is unique in the process; ARROW_ID keeps the kinds apart. */
#define ARROW_ID(kind, number)                                                                     \
    ((uint64_t)(kind) << ARROW_KIND_SHIFT | ((uint64_t)(number) << 2 >> 2))

EXPORT void takt_adapter_arrow(uint64_t id, bool starts);

/* Work that ran away from any thread, on a track of its own such as a GPU's stream. Give a track's
 * spans in order of time where that is cheap: one that begins before another has ended is drawn on
 * a further row. */
struct adapter_span {
    uint32_t track; /* The ids of two names. */
    uint32_t name;
    uint64_t began; /* In the recorder's ticks. */
    uint64_t ended;
    uint64_t arrow; /* One that ends here, or 0. */
};
EXPORT void takt_adapter_span(const struct adapter_span *span);

/* A message that is about to be sent, one that has arrived, or a collective that has finished. Its
 * id is filled in here. Both sides count their messages, so call it even while recording is off. */
EXPORT void takt_adapter_message(enum extension kind, struct message_event message);

/* The latest send with this peer, tag and communicator has failed. The next takes its arrow. */
EXPORT void takt_adapter_unsend(struct message_event message);
