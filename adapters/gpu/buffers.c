#include "buffers.h"

#include "base/os/clock.h"
#include "rate_limit.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

enum {
    SINGLE_INTERVAL_NS = 100000,
    RECORDS_WHEN_FAST = 16,
    RECORD_ROOM = 512 /* Twice the longest record. */
};

struct buffer {
    TAILQ_ENTRY(buffer) link;
    int64_t lent_ns;
    _Alignas(16) uint8_t bytes[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, buffer) lent = TAILQ_HEAD_INITIALIZER(lent);

uint8_t *buffers_lend(size_t *size, size_t *most_records) {
    static int64_t due_ns = INT64_MIN;
    pthread_mutex_lock(&lock);
    int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    *most_records = rate_allows(&due_ns, now_ns, SINGLE_INTERVAL_NS) ? 1 : RECORDS_WHEN_FAST;
    *size = (*most_records + 1) * RECORD_ROOM;
    struct buffer *buffer = malloc(sizeof *buffer + *size);
    if (buffer) {
        buffer->lent_ns = now_ns;
        TAILQ_INSERT_TAIL(&lent, buffer, link);
    }
    pthread_mutex_unlock(&lock);
    *size = buffer ? *size : 0;
    return buffer ? buffer->bytes : NULL;
}

void buffers_take_back(uint8_t *bytes) {
    if (!bytes)
        return;
    struct buffer *buffer = (struct buffer *)(bytes - offsetof(struct buffer, bytes));
    pthread_mutex_lock(&lock);
    TAILQ_REMOVE(&lent, buffer, link);
    pthread_mutex_unlock(&lock);
    free(buffer);
}

int64_t buffers_oldest_ns(void) {
    pthread_mutex_lock(&lock);
    int64_t ns = TAILQ_EMPTY(&lent) ? INT64_MAX : TAILQ_FIRST(&lent)->lent_ns;
    pthread_mutex_unlock(&lock);
    return ns;
}
