/* Sets of requests. */
#include "recorder/task/requests/collection.h"

#include "base/sized.h"

static uint32_t built_in_of(const struct asked *asked) {
    uint32_t built_in = 0;
    for (uint32_t i = 0; i < asked->id_count && asked->ids[i] < BUILT_IN_IDS; i++)
        built_in |= 1U << asked->ids[i];
    return built_in;
}

int requests_append(struct worker *worker, takt_requests *to, const takt_requests *from) {
    if (!buffer_append(worker, &to->list, from->list.bytes, from->list.used))
        return task_no_memory();
    to->count += from->count;
    to->built_in |= from->built_in;
    return 0;
}

static void insert_id(struct asked *asked, uint32_t id) {
    uint32_t at = asked->id_count;
    while (at && asked->ids[at - 1] > id)
        at--;
    if (at && asked->ids[at - 1] == id)
        return;
    memmove(asked->ids + at + 1, asked->ids + at, (asked->id_count++ - at) * sizeof id);
    asked->ids[at] = id;
}

static int check(const takt_request *request, const uint32_t *more) {
    if (request->size < sizeof *request)
        return task_fail(EINVAL, "the request's size field is not set");
    if (sized_asks_more(request, sizeof *request))
        return task_fail(ENOTSUP, "the request uses a field that this takt lacks");
    if ((request->id_count && !request->ids) || (request->data_size && !request->data))
        return task_fail(EINVAL, "the request's ids or data are NULL");
    if (request->id_count > MOST_IDS - (more ? 1U : 0U) || request->data_size > LONGEST_VALUE)
        return task_fail(E2BIG, "a request has room for 65,535 ids and 16 MiB of data");
    bool known = !more || id_is_known(*more);
    for (size_t i = 0; i < request->id_count; i++)
        known &= id_is_known(request->ids[i]);
    return known ? 0 : task_fail(ENOENT, "the measurement id is reserved");
}

static const struct asked *nth(const takt_requests *set, int index) {
    FOR_EACH_ASKED (asked, set->list)
        if (index-- == 0)
            return asked;
    return NULL;
}

/* Puts a request, with one `more` id if that is not NULL, in place of `old` or at the end. The
 * request may point into the set. */
static int put(struct worker *worker, takt_requests *set, const struct asked *old,
               const takt_request *request, const uint32_t *more) {
    int error = check(request, more);
    if (error)
        return error;
    struct asked *asked =
        block_get(worker, sizeof *asked + padded((request->id_count + 2) * sizeof *more) +
                              padded(request->data_size));
    if (!asked)
        return task_no_memory();
    *asked = (struct asked){request->inbox,
                            request->origin,
                            request->priority,
                            request->report_if_empty ? REPORT_IF_EMPTY : 0,
                            0,
                            (uint32_t)request->data_size};
    for (size_t i = 0; i < request->id_count; i++)
        insert_id(asked, request->ids[i]);
    if (more)
        insert_id(asked, *more);
    asked->ids[asked->id_count] = 0;
    size_t size =
        (size_t)(put_padded(asked_data(asked), request->data, request->data_size) - (char *)asked);

    size_t used = set->list.used;
    size_t from = old ? (size_t)((const char *)old - set->list.bytes) : used;
    size_t rest = old ? (size_t)((char *)asked_next(old) - set->list.bytes) : used;
    if (buffer_extend(worker, &set->list, size)) {
        memmove(set->list.bytes + from + size, set->list.bytes + rest, used - rest);
        memcpy(set->list.bytes + from, asked, size);
        set->list.used -= rest - from;
        set->built_in |= built_in_of(asked);
    } else {
        error = task_no_memory();
    }
    block_put(worker, asked);
    return error || old ? error : (int)set->count++;
}

takt_requests *takt_requests_create(void) {
    return block_create(sizeof(takt_requests));
}

static int copy_into(takt_requests *to, const takt_requests *from) {
    WORKER_CALL(from, requests_append(worker, to, from));
}

takt_requests *takt_requests_copy(const takt_requests *set) {
    takt_requests *copy = takt_requests_create();
    if (copy && copy_into(copy, set) == 0)
        return copy;
    block_destroy(copy);
    return NULL;
}

void takt_requests_clear(takt_requests *set) {
    if (!set)
        return;
    block_destroy(set->list.bytes);
    *set = (takt_requests){0};
}

void takt_requests_destroy(takt_requests *set) {
    takt_requests_clear(set);
    block_destroy(set);
}

int takt_requests_count(const takt_requests *set) {
    return set ? (int)set->count : 0;
}

int takt_requests_add(takt_requests *set, const takt_request *request) {
    WORKER_CALL(set && request, put(worker, set, NULL, request, NULL));
}

int takt_requests_get(const takt_requests *set, int index, takt_request *request) {
    if (!set || !request || request->size < sizeof *request)
        return task_fail(EINVAL, "an argument is NULL, or the request's size field is not set");
    const struct asked *asked = nth(set, index);
    if (!asked)
        return task_fail(ENOENT, "the set has no request with that index");
    *request = (takt_request){request->size,
                              asked->inbox,
                              asked->origin,
                              asked->priority,
                              asked->flags & REPORT_IF_EMPTY,
                              asked->ids,
                              asked->id_count,
                              asked->data_size ? asked_data(asked) : NULL,
                              asked->data_size};
    return 0;
}

int takt_requests_add_id(takt_requests *set, int index, uint32_t id) {
    takt_request request = {.size = sizeof request};
    int error = takt_requests_get(set, index, &request);
    if (error)
        return error;
    WORKER_CALL(set, put(worker, set, nth(set, index), &request, &id));
}

int takt_requests_set_data(takt_requests *set, int index, const void *data, size_t size) {
    takt_request request = {.size = sizeof request};
    int error = takt_requests_get(set, index, &request);
    if (error)
        return error;
    request.data = data;
    request.data_size = size;
    WORKER_CALL(set, put(worker, set, nth(set, index), &request, NULL));
}

size_t takt_requests_encode(const takt_requests *set, void *bytes, size_t room) {
    return set ? envelope_seal(REQUESTS_MAGIC, set->list.bytes, set->list.used, bytes, room) : 0;
}

static bool is_sound(const struct asked *asked, size_t room) {
    if (room < sizeof *asked || asked->flags > REPORT_IF_EMPTY || asked->id_count > MOST_IDS ||
        asked->data_size > LONGEST_VALUE ||
        padded(asked->id_count * sizeof *asked->ids) + padded(asked->data_size) >
            room - sizeof *asked)
        return false;
    for (uint32_t i = 0; i < asked->id_count; i++)
        if (!id_is_known(asked->ids[i]) || (i && asked->ids[i] <= asked->ids[i - 1]))
            return false;
    return true;
}

static int decode(struct worker *worker, takt_requests *set, const char *bytes, size_t size) {
    int error = envelope_check(REQUESTS_MAGIC, bytes, size);
    if (error)
        return error;
    takt_requests read = {0};
    if (!buffer_append(worker, &read.list, bytes + sizeof(struct envelope),
                       size - sizeof(struct envelope)))
        return task_no_memory();
    FOR_EACH_ASKED (asked, read.list) {
        if (!is_sound(asked, (size_t)(read.list.bytes + read.list.used - (char *)asked))) {
            buffer_free(worker, &read.list);
            return bytes_damaged();
        }
        read.count++;
        read.built_in |= built_in_of(asked);
    }
    buffer_free(worker, &set->list);
    *set = read;
    return 0;
}

int takt_requests_decode(takt_requests *set, const void *bytes, size_t size) {
    WORKER_CALL(set, decode(worker, set, bytes, size));
}
