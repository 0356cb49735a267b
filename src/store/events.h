/* The bytes of a trace: blocks of events, each a series of 32-bit words. See docs/format.md. */
#pragma once

#include "store/format.h"

#define TRACE_SUFFIX ".trace"
#define COMPRESSED_SUFFIX ".zst"

enum {
    RECORD_TRACE_PAGE = FIRST_OPTIONAL_RECORD,
    RECORD_TRACE_BLOCK = 0x4b4c4254, /* "TBLK" */
    LARGEST_BLOCK = 64 << 20,
};

/* Events of one thread. As a page it is a record of the process's file, and is being filled. As a
 * block it has been appended to the trace file, and its size is just `used`. Either can be read
 * with no other. */
struct trace_block {
    struct record record;
    uint32_t used;     /* Whole events end here. Counted from the start of this header. */
    uint32_t thread;   /* The id of the tree. */
    uint32_t sequence; /* Among the tree's blocks, from 1 up. 0 in a page that is not in use. */
    uint32_t generation;
    uint64_t life;  /* Which of the threads that have used the tree. */
    uint64_t ticks; /* When the block began. */
    uint32_t node;  /* The cursor then. */
    int32_t tid;
    char name[16];
};

static_assert(sizeof(struct trace_block) == RECORD_UNIT, "format");

/* An event's first word is the low 31 bits of the clock, shifted left by one. If its lowest bit is
 * set, it is the whole of an end. Otherwise a second word follows: a tag, and an id below it. */
enum {
    TICK_BITS = 31,
    TAG_SHIFT = 28
};

enum trace_tag {
    TAG_BEGIN,      /* The id is the node's. */
    TAG_UNFINISHED, /* An end that was not the call's own: its thread ended, or it was discarded. */
    TAG_MARK,       /* The id is a name's. */
    TAG_CLOCK,      /* Then the whole clock reading, in two words. Its high bits hold from here. */
    TAG_COUNTER,    /* The id is a name's. Then the amount and the total, in two words each. */
    TAG_END_OF, /* An end under a budget, where not every open call is traced. The id is the node's.
                 */
    TAG_EXTENDED = 15, /* The id's low 16 bits count the words that follow, and the rest say what
                          they are. A reader passes over those that it does not know. */
};

enum extension {
    EXTENSION_SPAN = 1,
    EXTENSION_ARROW_START, /* These two have a 64-bit id that is unique in the process. */
    EXTENSION_ARROW_END,
    EXTENSION_SEND, /* These three have a struct message_event, which 1.0 ends after its id. */
    EXTENSION_RECEIVE,
    EXTENSION_COLLECTIVE, /* A blocking one has finished. */
};

struct message_event {
    uint64_t id; /* The same on both sides, and unique in the run. 0 for a collective. */
    int64_t bytes;
    int32_t peer;  /* Or the root, in MPI_COMM_WORLD. -1 if there is none. */
    int32_t tag;   /* Its complement in a partitioned message. */
    uint64_t comm; /* A number on which the communicator's members agree. The world's is 0. */
};

ALWAYS_INLINE int32_t message_tag(const struct message_event *message) {
    return MAX(message->tag, ~message->tag);
}

/* Work on a track that is no thread. */
struct span_event {
    uint32_t track; /* The ids of two names. */
    uint32_t name;
    uint64_t began;
    uint64_t ended;
    uint64_t arrow; /* One that ends here, or 0. */
};

/* The top bits of an arrow's id. */
enum arrow_kind {
    ARROW_LAUNCH = 1,
    ARROW_DEPENDENCY,
};

enum {
    TRACED_ARROWS = 2, /* In the process header's `traced`, once there are any. */
    ARROW_KIND_SHIFT = 62,
    EXTENSION_SHIFT = 16,
    LONGEST_EVENT_WORDS = 10
};

ALWAYS_INLINE uint32_t event_time(uint64_t ticks) {
    return (uint32_t)ticks << 1;
}

/* The length in words of the event at `words`, of which `left` exist. 0 if it is not whole, or is
 * of no known kind. */
ALWAYS_INLINE size_t event_length(const uint32_t *words, size_t left) {
    static const uint8_t lengths[16] = {2, 2, 2, 4, 6, 2};
    if (words[0] & 1)
        return 1;
    if (left < 2)
        return 0;
    uint32_t tag = words[1] >> TAG_SHIFT;
    size_t length = tag == TAG_EXTENDED ? 2 + (words[1] & 0xffff) : lengths[tag];
    return length <= left ? length : 0;
}
