/* The bytes of requests and of responses. An input is tried as it is, and then with its envelope
 * mended, since no mutation would get past the checksum. */
#include "support.h"

#include "recorder/task/requests/bytes.h"

static void *copy_of(const void *bytes, size_t size) {
    void *copy = malloc(MAX(size, 1));
    EXPECT(copy);
    return memcpy(copy, bytes, size);
}

static bool lies_in(const void *part, size_t length, const void *whole, size_t size) {
    size_t offset = (uintptr_t)part - (uintptr_t)whole;
    return offset <= size && length <= size - offset;
}

/* Reads it as measurement.h tells a user to. */
static void read_backtrace(const takt_backtrace_value *value, size_t size) {
    EXPECT(value->count <= 100);
    const char *name = (const char *)((const uint64_t *)(value + 1) + value->count);
    for (uint64_t i = 0; i < value->count; i++) {
        name += strlen(name) + 1;
        EXPECT(lies_in(name, 0, value, size));
    }
}

static void try_response(const void *bytes, size_t size) {
    const takt_response *response = takt_response_decode(bytes, size);
    if (!response) {
        EXPECT(*takt_error());
        return;
    }
    size_t length;
    const void *value = takt_response_data(response, &length);
    EXPECT(!value || lies_in(value, length, bytes, size));
    for (int i = 0; i < takt_response_count(response); i++) {
        uint32_t id = response->entries[i].id;
        value = takt_response_peek(response, id, &length);
        EXPECT(value && (uintptr_t)value % 8 == 0 && lies_in(value, length, bytes, size));
        free(takt_response_copy(response, id, NULL));
        if (id == TAKT_MEASURE_BACKTRACE)
            read_backtrace(value, length);
    }
    void *again = calloc(1, size);
    EXPECT(takt_response_encode(response, again, size) == size && !memcmp(again, bytes, size));
    free(again);
}

/* Whatever takt answers must also be a response that it accepts. */
static void on_response(const takt_response *response, void *data) {
    (void)data;
    size_t size = takt_response_encode(response, NULL, 0);
    void *bytes = malloc(size);
    EXPECT(takt_response_encode(response, bytes, size) == size);
    EXPECT(takt_response_decode(bytes, size));
    try_response(bytes, size);
    free(bytes);
}

static void answer(const takt_requests *set, const takt_request *first, const void *value,
                   size_t size) {
    bool opened = first->inbox && takt_inbox_open(first->inbox, on_response, NULL) == 0;
    takt_collection *collection = takt_collection_create();
    EXPECT(takt_collection_import(collection, set) == 0);
    for (size_t i = 0; i < MIN(first->id_count, 32); i++) {
        EXPECT(takt_collection_wants(collection, first->ids[i]));
        takt_collection_add(collection, first->ids[i], value, size, i % 2);
    }
    EXPECT(takt_collection_flush(collection) == 0);
    takt_collection_destroy(collection);
    EXPECT(!opened || takt_inbox_close(first->inbox) == 0);
}

static void try_requests(const void *bytes, size_t size) {
    takt_requests *set = takt_requests_create();
    takt_requests *rebuilt = takt_requests_create();
    int error = takt_requests_decode(set, bytes, size);
    EXPECT(!error || (error == -EBADMSG && !takt_requests_count(set)));
    for (int i = takt_requests_count(set); i-- > 0;) {
        takt_request request = {.size = sizeof request};
        EXPECT(takt_requests_get(set, i, &request) == 0);
        EXPECT(takt_requests_add(rebuilt, &request) >= 0);
        if (!i)
            answer(set, &request, request.data, request.data_size);
    }
    if (!error) {
        void *again = calloc(1, size);
        EXPECT(takt_requests_encode(set, again, size) == size && !memcmp(again, bytes, size));
        EXPECT(takt_requests_encode(rebuilt, NULL, 0) == size);
        free(again);
    }
    takt_requests_destroy(rebuilt);
    takt_requests_destroy(set);
}

static void mend(struct envelope *envelope, const char *magic, size_t size) {
    *envelope = (struct envelope){.version = 1, .size = size, .checksum = 0xcbf29ce484222325};
    memcpy(envelope->magic, magic, sizeof envelope->magic);
    for (size_t i = sizeof *envelope; i < size; i++)
        envelope->checksum = (envelope->checksum ^ ((uint8_t *)envelope)[i]) * 0x100000001b3;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    void *copy = copy_of(bytes, size);
    try_requests(copy, size);
    try_response(copy, size);
    free(copy);
    size -= size % 8;
    if (size < sizeof(struct envelope))
        return 0;
    copy = copy_of(bytes, size);
    mend(copy, REQUESTS_MAGIC, size);
    try_requests(copy, size);
    mend(copy, RESPONSE_MAGIC, size);
    try_response(copy, size);
    free(copy);
    return 0;
}
