#include "origins.h"

#include "base/hash.h"

#include <pthread.h>

/* Two tables take turns, so at least the latest KEPT launches are known. */
enum {
    SLOTS = 1 << 18,
    KEPT = SLOTS / 2,
    FIRST_TURN = 2, /* So that the turn before it is not that of an unused slot. */
    RUN = 8         /* Of ids that stay side by side, for the cache's sake. */
};

struct slot {
    uint32_t id;
    uint32_t turn; /* The slot is empty unless this is its table's turn. */
    struct origin origin;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct slot tables[2][SLOTS];
static uint32_t newest_turn = FIRST_TURN;
static uint32_t count;

static struct slot *slot_of(uint32_t turn, uint32_t id) {
    for (uint64_t at = hash_word(id / RUN) * RUN + id % RUN;; at++) {
        struct slot *slot = &tables[turn % 2][at % SLOTS];
        if (slot->turn != turn || slot->id == id)
            return slot;
    }
}

void origins_put(uint32_t id, const struct origin *origin) {
    pthread_mutex_lock(&lock);
    if (count == KEPT) {
        STORE(newest_turn, newest_turn + 1);
        count = 0;
    }
    struct slot *slot = slot_of(newest_turn, id);
    count += slot->turn != newest_turn;
    *slot = (struct slot){id, newest_turn, *origin};
    pthread_mutex_unlock(&lock);
}

bool origins_get(uint32_t id, struct origin *origin) {
    bool found = false;
    pthread_mutex_lock(&lock);
    for (uint32_t age = 0; age < 2 && !found; age++) {
        const struct slot *slot = slot_of(newest_turn - age, id);
        found = slot->turn == newest_turn - age;
        if (found)
            *origin = slot->origin;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

bool origins_forgotten(void) {
    return LOAD(newest_turn) > FIRST_TURN + 1;
}
