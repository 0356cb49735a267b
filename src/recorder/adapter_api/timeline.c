/* The calls for adapters that put events on the timeline. */
#include "recorder/adapter_api/adapter.h"

#include "base/hash.h"
#include "recorder/process/process.h"
#include "recorder/regions/enter.h"
#include "recorder/trace/trace.h"

/* Counts of messages, in tables of growing size. A channel has a slot near its hash in one. */
enum {
    FIRST_TABLE_BITS = 10,
    BITS_A_TABLE = 3,
    TABLES = 5,
    PROBES = 16
};

struct channel {
    uint64_t key;
    uint64_t messages;
};

static void put(enum extension kind, const void *body, size_t size) {
    /* A span comes late, and is of work that began while recording was on. */
    bool wanted = recorder.settings.trace && (kind == EXTENSION_SPAN || LOAD(recorder.enabled));
    struct thread *thread = wanted ? thread_enter_while_off() : NULL;
    if (!thread)
        return;
    if (thread->trace.on)
        trace_extension(thread, kind, body, size);
    thread_leave(thread);
}

void takt_adapter_arrow(uint64_t id, bool starts) {
    put(starts ? EXTENSION_ARROW_START : EXTENSION_ARROW_END, &id, sizeof id);
}

void takt_adapter_span(const struct adapter_span *span) {
    put(EXTENSION_SPAN,
        &(struct span_event){span->track, span->name, span->began, span->ended, span->arrow},
        sizeof(struct span_event));
}

static struct channel *table_of(size_t level, size_t count) {
    static struct channel *tables[TABLES];
    struct channel *table = ACQUIRE(tables[level]);
    struct channel *made = table ? NULL : pages_get(count * sizeof *made);
    if (!made || __atomic_compare_exchange_n(&tables[level], &table, made, false, __ATOMIC_ACQ_REL,
                                             __ATOMIC_ACQUIRE))
        return made ? made : table;
    pages_put(made, count * sizeof *made);
    return table;
}

/* Which of its channel's messages this is, from 1 up, or 0 if there are too many channels. */
static uint64_t count_message(uint64_t key, bool sends, int step) {
    key = key << 2 | 2 | sends;
    for (size_t level = 0; level < TABLES; level++) {
        size_t count = (size_t)1 << (FIRST_TABLE_BITS + BITS_A_TABLE * level);
        struct channel *table = table_of(level, count);
        for (size_t probe = 0; table && probe < PROBES; probe++) {
            struct channel *slot = &table[((key >> 1) + probe) % count];
            uint64_t found = 0;
            if (__atomic_compare_exchange_n(&slot->key, &found, key, false, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED) ||
                found == key)
                return FETCH_ADD(slot->messages, (uint64_t)step) + 1;
        }
    }
    return 0;
}

/* Equal on both sides, for messages that cannot overtake each other. */
static uint64_t key_of(bool sends, struct message_event message) {
    uint32_t self = (uint32_t)recorder.rank;
    uint32_t peer = (uint32_t)message.peer;
    uint64_t route = sends ? (uint64_t)self << 32 | peer : (uint64_t)peer << 32 | self;
    uint64_t channel = message.comm + hash_word((uint32_t)message.tag);
    return hash_word(hash_word(route) ^ channel ^ recorder.world);
}

void takt_adapter_message(enum extension kind, struct message_event message) {
    if (!recorder.settings.trace)
        return;
    if (kind != EXTENSION_COLLECTIVE) {
        int saved_errno = errno;
        uint64_t key = key_of(kind == EXTENSION_SEND, message);
        uint64_t number = count_message(key, kind == EXTENSION_SEND, 1);
        errno = saved_errno;
        if (!number)
            return;
        message.id = hash_word(key + hash_word(number));
    }
    put(kind, &message, sizeof message);
}

/* Of several sends with one id, the reader takes the latest. */
void takt_adapter_unsend(struct message_event message) {
    int saved_errno = errno;
    if (recorder.settings.trace)
        count_message(key_of(true, message), true, -1);
    errno = saved_errno;
}
