/* Requests, collections and responses, with a scenario for each line of the requirements. */
#include "task_checks.h"

enum {
    A = TAKT_MEASURE_FIRST_USER,
    B,
    C
};

/* Takes a response from inbox 1, and returns the ids that it has as letters, or "-". */
static const char *taken(void) {
    static char letters[4];
    takt_response *response = takt_inbox_take(1);
    snprintf(letters, sizeof letters, "%s", response ? "" : "-");
    for (uint32_t id = A; id <= C; id++)
        if (takt_response_has(response, id))
            memcpy(strchr(letters, 0), (char[]){(char)('A' + id - A), 0}, 2);
    CHECK(!response || takt_response_count(response) == (int)strlen(letters));
    takt_response_destroy(response);
    return letters;
}

#define TAKES(letters) CHECK(strcmp(taken(), letters) == 0)

static takt_collection *collecting(const takt_requests *set) {
    takt_inbox_open(1, NULL, NULL);
    takt_collection *collection = takt_collection_create();
    OK(takt_collection_import(collection, set));
    return collection;
}

static int add(takt_collection *collection, uint32_t id, bool defer) {
    return takt_collection_add(collection, id, "value", 5, defer);
}

static takt_request nth(const takt_requests *set, int index) {
    takt_request request = {.size = sizeof request};
    OK(takt_requests_get(set, index, &request));
    return request;
}

static void s5_1_a_request(void) {
    char bytes[] = "first";
    takt_request given = REQUEST(C, TAKT_MEASURE_TIMELINE, C, A);
    given.data = bytes;
    given.data_size = 5;
    takt_requests *set = set_with(given);
    CHECK(takt_requests_add(set, &REQUEST(B)) == 1);
    *bytes = 'x';
    CHECK(memcmp(nth(set, 0).data, "first", 5) == 0 && nth(set, 0).id_count == 3);
    OK(takt_requests_add_id(set, 0, B));
    OK(takt_requests_add_id(set, 0, B));
    OK(takt_requests_set_data(set, 0, "the second, longer", 18));
    takt_request request = nth(set, 0);
    CHECK(request.inbox == 1 && request.priority == 0 && !request.report_if_empty);
    CHECK(request.data_size == 18 && memcmp(request.data, "the second, longer", 18) == 0);
    CHECK(request.id_count == 4 &&
          memcmp(request.ids, (uint32_t[]){TAKT_MEASURE_TIMELINE, A, B, C}, 16) == 0);
    CHECK(*nth(set, 1).ids == B && !nth(set, 1).data);
    CHECK(takt_requests_add_id(set, 2, A) == -ENOENT && takt_requests_add(set, NULL) == -EINVAL);
    CHECK(takt_requests_add(set, &(takt_request){.inbox = 1}) == -EINVAL);
}

static void s5_2_sets(void) {
    takt_requests *set = ASKING(TAKT_MEASURE_STATUS);
    takt_requests *copy = takt_requests_copy(set);
    CHECK(takt_requests_add(set, &REQUEST(A)) == 1 && takt_requests_count(set) == 2);
    takt_task *task = asked(set);
    takt_requests_clear(set);
    CHECK(takt_requests_count(set) == 0 && takt_requests_count(copy) == 1);
    CHECK(*nth(copy, 0).ids == TAKT_MEASURE_STATUS);
    takt_requests_destroy(set);
    takt_requests_destroy(copy);
    OK(takt_inbox_open(1, NULL, NULL));
    OK(takt_task_measure(task, A, "x", 1, false));
    TAKES("A");
    finish(started(task));
    CHECK(takt_response_has(takt_inbox_take(1), TAKT_MEASURE_STATUS));
}

static takt_requests *rich_set(void) {
    takt_request request = {
        sizeof request, 1, -7, 9, true, (uint32_t[]){A, TAKT_MEASURE_FINISH_EVENT, B}, 3, "abc", 3};
    takt_requests *set = set_with(request);
    CHECK(takt_requests_add(set, &(takt_request){.size = sizeof request}) == 1);
    return set;
}

static void s5_3_bytes(void) {
    unsigned char bytes[257];
    size_t size = takt_requests_encode(rich_set(), bytes + 1, sizeof bytes - 1);
    CHECK(size == takt_requests_encode(rich_set(), NULL, 0));
    takt_requests *set = ASKING(C);
    for (size_t cut = 0; cut < size; cut++)
        CHECK(takt_requests_decode(set, bytes + 1, cut) == -EBADMSG && strstr(takt_error(), "cut"));
    for (size_t bit = 0; bit < 8 * size; bit++) {
        ((unsigned char *)bytes)[1 + bit / 8] ^= 1U << bit % 8;
        CHECK(takt_requests_decode(set, bytes + 1, size) == -EBADMSG);
        ((unsigned char *)bytes)[1 + bit / 8] ^= 1U << bit % 8;
    }
    CHECK(takt_requests_count(set) == 1 && *nth(set, 0).ids == C);
    OK(takt_requests_decode(set, bytes + 1, size));
    takt_request request = nth(set, 0);
    CHECK(takt_requests_count(set) == 2 && request.inbox == 1 && request.origin == -7);
    CHECK(request.priority == 9 && request.report_if_empty && request.id_count == 3);
    CHECK(request.ids[2] == B && request.data_size == 3 && memcmp(request.data, "abc", 3) == 0);
}

static void s5_4_ids(void) {
    CHECK(takt_measurement_name(22) && !takt_measurement_name(23));
    for (uint32_t id = 0; id < 23; id++)
        for (uint32_t other = 0; other < id; other++)
            CHECK(strcmp(takt_measurement_name(id), takt_measurement_name(other)) != 0);
    takt_requests *set = ASKING(10001, UINT32_MAX, TAKT_MEASURE_FINISH_EVENT);
    CHECK(takt_requests_add(set, &REQUEST(23)) == -ENOENT &&
          takt_requests_add_id(set, 0, 10000) == -ENOENT);
    OK(takt_inbox_open(1, NULL, NULL));
    takt_task *task = started(asked(set));
    static char large[1 << 20] = {1, 2, 3};
    OK(takt_task_measure(task, 10001, large, sizeof large, false));
    OK(takt_task_measure(task, UINT32_MAX, NULL, 0, false));
    CHECK(takt_task_measure(task, TAKT_MEASURE_FINISH_EVENT, large, 8, false) == -ENOENT);
    finish(task);
    takt_response *response = takt_inbox_take(1);
    CHECK(takt_response_count(response) == 3 && takt_response_has(response, UINT32_MAX));
    CHECK(memcmp(takt_response_peek(response, 10001, NULL), large, sizeof large) == 0);
    takt_response_destroy(response);
}

static void s5_5_what_is_wanted(void) {
    takt_requests *set = ASKING(A, B, TAKT_MEASURE_TIMELINE);
    takt_collection *collection = collecting(set);
    CHECK(takt_collection_wants(collection, A) &&
          takt_collection_wants(collection, TAKT_MEASURE_TIMELINE));
    CHECK(!takt_collection_wants(collection, C) &&
          !takt_collection_wants(collection, TAKT_MEASURE_TLB));
    CHECK(takt_task_wants(asked(set), B) && !takt_task_wants(takt_task_create("plain"), B));
    OK(add(collection, C, false));
    OK(add(collection, C, false));
    OK(add(collection, A, false));
    CHECK(add(collection, A, false) == -EEXIST && add(collection, 500, false) == -ENOENT);
    CHECK(add(collection, TAKT_MEASURE_TIMELINE, false) == -EINVAL);
    OK(takt_collection_flush(collection));
    TAKES("A");
}

static void s5_6_answered_when_whole(void) {
    takt_requests *set = ASKING(A);
    takt_requests_add(set, &REQUEST(B, C));
    takt_collection *collection = collecting(set);
    OK(add(collection, A, false));
    TAKES("A");
    takt_collection_rearm(collection);
    OK(add(collection, A, true));
    OK(add(collection, C + 1, false));
    TAKES("-");
    OK(add(collection, B, false));
    TAKES("A");
    OK(add(collection, C, true));
    TAKES("-");
    OK(takt_collection_flush(collection));
    TAKES("BC");
}

static void s5_7_the_final_flush(void) {
    takt_requests *set = ASKING(A, B);
    takt_requests_add(set, &REQUEST(C));
    takt_collection *collection = collecting(set);
    OK(add(collection, C, false));
    OK(add(collection, A, false));
    OK(takt_collection_flush(collection));
    TAKES("C");
    TAKES("A");
    OK(add(collection, B, false));
    OK(takt_collection_flush(collection));
    TAKES("-");
}

static void s5_8_empty_responses(void) {
    for (int variant = 0; variant < 8; variant++) {
        takt_request request = REQUEST(A);
        request.report_if_empty = variant & 1;
        request.id_count = variant >> 1 & 1;
        request.inbox = !(variant & 4);
        bool answered = request.report_if_empty && request.inbox;
        takt_collection *collection = collecting(set_with(request));
        TAKES(answered && !request.id_count ? "" : "-");
        OK(takt_collection_flush(collection));
        TAKES(answered && request.id_count ? "" : "-");
        takt_collection_destroy(collection);
    }
}

static void note_origin(const takt_response *response, void *origins) {
    memcpy(strchr(origins, 0), (char[]){(char)takt_response_origin(response), 0}, 2);
}

static void s5_9_priorities(void) {
    char origins[8] = "";
    OK(takt_inbox_open(2, note_origin, origins));
    takt_requests *set = takt_requests_create();
    takt_request request = REQUEST(TAKT_MEASURE_STATUS);
    request.inbox = 2;
    for (int i = 0; i < 5; i++) {
        request.origin = 'a' + i;
        request.priority = (int[]){0, 5, -3, 5, 9}[i];
        takt_requests_add(set, &request);
    }
    finish(started(asked(set)));
    CHECK(strcmp(origins, "ebdac") == 0 && !takt_inbox_take(2));

    OK(takt_inbox_open(1, NULL, NULL));
    request.inbox = 1;
    for (request.origin = 0; request.origin < 2000; request.origin++) {
        request.priority = request.origin * 7919 % 13;
        finish(started(asked(set_with(request))));
    }
    int order = INT32_MAX;
    for (int i = 0; i < 2000; i++) {
        takt_response *response = takt_inbox_take(1);
        int next = 10000 * takt_response_priority(response) - takt_response_origin(response);
        CHECK(response && next < order);
        order = next;
        takt_response_destroy(response);
    }
}

static void s5_9_inboxes(void) {
    CHECK(takt_inbox_open(0, NULL, NULL) == -EINVAL && takt_inbox_close(1) == -ENOENT);
    OK(takt_inbox_open(1, NULL, NULL));
    CHECK(takt_inbox_open(1, NULL, NULL) == -EEXIST);
    finish(started(asked(ASKING(TAKT_MEASURE_STATUS))));
    OK(takt_inbox_close(1));
    finish(started(asked(ASKING(TAKT_MEASURE_STATUS))));
    OK(takt_inbox_open(1, NULL, NULL));
    TAKES("-");
}

static void s5_10_clearing(void) {
    takt_collection *collection = collecting(ASKING(A));
    for (int i = 0; i < 2; i++) {
        OK(add(collection, A, false));
        TAKES("A");
        takt_collection_rearm(collection);
    }
    OK(add(collection, A, true));
    takt_collection_clear(collection);
    OK(takt_collection_flush(collection));
    CHECK(!takt_collection_wants(collection, A));
    TAKES("-");
}

static takt_response *rich_response(void) {
    takt_collection *collection = collecting(rich_set());
    OK(takt_collection_add(collection, B, "123456789", 9, false));
    OK(add(collection, A, false));
    OK(takt_collection_add(collection, TAKT_MEASURE_FINISH_EVENT, &(uint64_t){77}, 8, false));
    return takt_inbox_take(1);
}

static void s5_11_a_response(void) {
    uint64_t bytes[32];
    size_t size = takt_response_encode(rich_response(), bytes, sizeof bytes);
    const takt_response *response = takt_response_decode(bytes, size);
    const char *data = takt_response_data(response, &size);
    CHECK(size == 3 && memcmp(data, "abc", 3) == 0 && data > (char *)bytes &&
          data < (char *)(bytes + 32));
    char *copy = takt_response_copy(response, B, &size);
    CHECK(size == 9 && memcmp(copy, "123456789", 9) == 0);
    free(copy);
    char own[6] = "";
    CHECK(takt_response_get(response, A, own, 5) && strcmp(own, "value") == 0);
    CHECK(!takt_response_get(response, A, own, 6) && !takt_response_get(response, C, own, 1));
    CHECK(!takt_response_has(response, C) && !takt_response_copy(response, C, &size) && !size);
    OK(add(collecting(ASKING(A)), A, false));
    CHECK(!takt_response_data(takt_inbox_take(1), &size) && !size);
}

static void print_bytes(void) {
    unsigned char bytes[256];
    for (int i = 0; i < 2; i++) {
        /* So that padding which is not cleared would show. */
        takt_requests_destroy(set_with((takt_request){
            sizeof(takt_request), .data = memset(bytes, 0xee, 256), .data_size = 80}));
        size_t size = i ? takt_response_encode(rich_response(), bytes, sizeof bytes)
                        : takt_requests_encode(rich_set(), bytes, sizeof bytes);
        for (size_t at = 0; at < size; at++)
            printf("%02x%s", bytes[at], at + 1 < size ? "" : "\n");
    }
}

/* Decodes each line of hexadecimal as a set and as a response, and reads all that they hold. */
static void read_bytes(void) {
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        size_t size = strlen(line) / 2;
        unsigned char *bytes = malloc(size + !size);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (unsigned char)strtol((char[]){line[2 * i], line[2 * i + 1], 0}, NULL, 16);
        takt_requests *set = takt_requests_create();
        bool is_set = takt_requests_decode(set, bytes, size) == 0;
        for (int i = 0; i < takt_requests_count(set); i++) {
            takt_request request = nth(set, i);
            CHECK(4 * request.id_count + request.data_size < size);
        }
        const takt_response *response = takt_response_decode(bytes, size);
        for (uint32_t id = 0; id <= C; id = id == TAKT_MEASURE_COPY_INFO + 1 ? A : id + 1) {
            size_t length;
            const unsigned char *value = takt_response_peek(response, id, &length);
            CHECK(!value || (value > bytes && value + length <= bytes + size));
        }
        puts(is_set ? "set" : response ? "response" : "damaged");
        free(bytes);
    }
}

SCENARIOS(SCENARIO(s5_1_a_request), SCENARIO(s5_2_sets), SCENARIO(s5_3_bytes), SCENARIO(s5_4_ids),
          SCENARIO(s5_5_what_is_wanted), SCENARIO(s5_6_answered_when_whole),
          SCENARIO(s5_7_the_final_flush), SCENARIO(s5_8_empty_responses), SCENARIO(s5_9_priorities),
          SCENARIO(s5_9_inboxes), SCENARIO(s5_10_clearing), SCENARIO(s5_11_a_response),
          SCENARIO(print_bytes), SCENARIO(read_bytes))
