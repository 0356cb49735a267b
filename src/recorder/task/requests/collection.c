#include "recorder/task/requests/collection.h"

#include "recorder/task/requests/callbacks.h"

/* Its padded bytes follow. */
struct value {
    uint32_t id;
    uint32_t size;
};

ALWAYS_INLINE const struct value *value_of(const takt_collection *collection, uint32_t id) {
    if (id < BUILT_IN_IDS && !(collection->present >> id & 1))
        return NULL;
    for (size_t at = 0; at < collection->values.used;) {
        const struct value *value = (const struct value *)(collection->values.bytes + at);
        if (value->id == id)
            return value;
        at += sizeof *value + padded(value->size);
    }
    return NULL;
}

static void respond(struct worker *worker, const takt_collection *collection,
                    const struct asked *asked, uint32_t count, size_t value_bytes) {
    size_t head = sizeof(takt_response) + count * sizeof(struct response_entry);
    size_t size = head + value_bytes + padded(asked->data_size);
    struct call *call = block_get(worker, sizeof *call + size);
    if (!call) {
        task_no_memory();
        return;
    }
    takt_response *response = call_response(call);
    *response =
        (takt_response){{.size = size}, collection->operation, asked->origin, asked->priority,
                        count,          asked->data_size};
    struct response_entry *entry = response->entries;
    char *next = (char *)response + head;
    for (uint32_t i = 0; i < asked->id_count; i++) {
        const struct value *value = value_of(collection, asked->ids[i]);
        if (!value)
            continue;
        *entry++ =
            (struct response_entry){value->id, value->size, (uint64_t)(next - (char *)response)};
        next = put_bytes(next, value + 1, padded(value->size));
    }
    put_padded(next, asked_data(asked), asked->data_size);
    calls_add_response(worker, call, asked->inbox);
}

static void answer(struct worker *worker, const takt_collection *collection, struct asked *asked,
                   bool even_in_part) {
    uint32_t count = 0;
    size_t bytes = 0;
    for (uint32_t i = 0; i < asked->id_count; i++) {
        const struct value *value = value_of(collection, asked->ids[i]);
        if (!value && !even_in_part)
            return;
        count += value != NULL;
        bytes += value ? padded(value->size) : 0;
    }
    asked->flags |= ANSWERED;
    if (asked->inbox && (count || asked->flags & REPORT_IF_EMPTY))
        respond(worker, collection, asked, count, bytes);
}

void collection_answer(struct worker *worker, takt_collection *collection, bool all) {
    FOR_EACH_ASKED (asked, collection->asked.list)
        if (!(asked->flags & ANSWERED))
            answer(worker, collection, asked, all);
}

int collection_import(struct worker *worker, takt_collection *collection,
                      const takt_requests *set) {
    int error = requests_append(worker, &collection->asked, set);
    FOR_EACH_ASKED (asked, collection->asked.list)
        if (!asked->id_count && !(asked->flags & ANSWERED))
            answer(worker, collection, asked, true);
    return error;
}

int collection_put(struct worker *worker, takt_collection *collection, uint32_t id,
                   const void *value, size_t size) {
    struct value *stored = size <= LONGEST_VALUE ? buffer_extend(worker, &collection->values,
                                                                 sizeof *stored + padded(size))
                                                 : NULL;
    if (!stored)
        return task_no_memory();
    *stored = (struct value){id, (uint32_t)size};
    put_padded((char *)(stored + 1), value, size);
    if (id < BUILT_IN_IDS)
        collection->present |= 1U << id;
    return 0;
}

bool takt_collection_wants(const takt_collection *collection, uint32_t id) {
    if (!collection || id < BUILT_IN_IDS)
        return collection && collection->asked.built_in >> id & 1;
    FOR_EACH_ASKED (asked, collection->asked.list)
        for (uint32_t i = 0; i < asked->id_count; i++)
            if (asked->ids[i] == id)
                return true;
    return false;
}

int collection_add(struct worker *worker, takt_collection *collection, uint32_t id,
                   const void *value, size_t size, bool defer) {
    if (!id_is_known(id))
        return task_fail(ENOENT, "the measurement id is reserved");
    if (!takt_collection_wants(collection, id))
        return 0;
    if ((size && !value) || !measurement_fits(id, value, size))
        return task_fail(EINVAL, "the value is NULL, or does not suit the measurement");
    if (value_of(collection, id))
        return task_fail(EEXIST, "the measurement has been added already");
    int error = collection_put(worker, collection, id, value, size);
    if (!error && !defer)
        collection_answer(worker, collection, false);
    return error;
}

takt_collection *takt_collection_create(void) {
    return block_create(sizeof(takt_collection));
}

void takt_collection_destroy(takt_collection *collection) {
    takt_collection_clear(collection);
    block_destroy(collection);
}

int takt_collection_import(takt_collection *collection, const takt_requests *set) {
    WORKER_CALL(collection && set, collection_import(worker, collection, set));
}

int takt_collection_add(takt_collection *collection, uint32_t id, const void *value, size_t size,
                        bool defer) {
    WORKER_CALL(collection, collection_add(worker, collection, id, value, size, defer));
}

int takt_collection_flush(takt_collection *collection) {
    WORKER_CALL(collection, (collection_answer(worker, collection, true), 0));
}

void takt_collection_clear(takt_collection *collection) {
    struct worker *worker = collection ? worker_enter() : NULL;
    if (!worker)
        return;
    collection_free(worker, collection);
    *collection = (takt_collection){0};
    worker_leave(worker);
}

void takt_collection_rearm(takt_collection *collection) {
    if (!collection)
        return;
    collection->values.used = 0;
    collection->present = 0;
    FOR_EACH_ASKED (asked, collection->asked.list)
        asked->flags &= ~(uint32_t)ANSWERED;
}
