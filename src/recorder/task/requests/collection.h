/* Requests, and the values that have arrived for them. */
#pragma once

#include "recorder/task/requests/bytes.h"

struct takt_collection {
    takt_requests asked;
    struct buffer values;
    uint32_t present; /* A bit for each built-in id among the values. */
    uint64_t operation;
};

/* These return 0 or -errno. Responses are left with the worker, for worker_finish. */
int collection_import(struct worker *worker, takt_collection *collection, const takt_requests *set);

/* Checks a value of the program's, and answers unless `defer` is set. */
int collection_add(struct worker *worker, takt_collection *collection, uint32_t id,
                   const void *value, size_t size, bool defer);

/* Stores a value that is wanted and is not there yet. */
int collection_put(struct worker *worker, takt_collection *collection, uint32_t id,
                   const void *value, size_t size);

/* Answers the requests that are whole or, under `all`, every one that is unanswered. */
void collection_answer(struct worker *worker, takt_collection *collection, bool all);

ALWAYS_INLINE void collection_free(struct worker *worker, const takt_collection *collection) {
    block_put(worker, collection->asked.list.bytes);
    block_put(worker, collection->values.bytes);
}

/* Appends the requests of `from`. */
int requests_append(struct worker *worker, takt_requests *to, const takt_requests *from);
