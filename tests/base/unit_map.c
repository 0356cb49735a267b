#include "base/map.h"
#include "unit.h"

#include <errno.h>
#include <string.h>

enum {
    KEYS = 5000
};

static int run(void (*work)(struct arena *arena, void *data), void *data) {
    char message[ARENA_MESSAGE_SIZE];
    return arena_run(work, data, message);
}

static void compare_with_an_array(struct arena *arena, void *shift) {
    uint32_t expected[KEYS];
    memset(expected, 0xff, sizeof expected);
    struct map map = {0};
    size_t count = 0;
    for (uint32_t value = 0; value < 10 * KEYS; value++) {
        size_t index = random_below(KEYS);
        uint64_t key = (uint64_t)index << *(int *)shift;
        assert_int_equal(map_get(&map, key), expected[index]);
        count += expected[index] == NONE;
        map_put(arena, &map, key, expected[index] = value);
        assert_int_equal(map.count, count);
    }
    map_free(&map);
    assert_int_equal(map_get(&map, 0), NONE);
}

TEST(maps_agree_with_an_array) {
    for (int shift = 0; shift <= 48; shift += 16)
        assert_int_equal(run(compare_with_an_array, &shift), 0);
}

static void number_texts(struct arena *arena, void *data __attribute__((unused))) {
    struct texts texts = {0};
    for (int round = 0; round < 2; round++)
        for (uint32_t i = 0; i < KEYS; i++) {
            char *text = arena_format(arena, "%*.0u", (int)(i % 40), i);
            assert_int_equal(texts_find(&texts, text), round ? i : NONE);
            assert_int_equal(texts_add(arena, &texts, text), i);
            assert_string_equal(texts.items[i], text);
            arena_free(text);
        }
}

TEST(texts_are_numbered_in_order) {
    assert_int_equal(run(number_texts, NULL), 0);
}

static void count_release(void *memory) {
    ++**(int **)memory;
}

static void ask_too_much(struct arena *arena, void *released) {
    *(int **)arena_resource(arena, sizeof(int *), count_release) = released;
    arena_alloc(arena, SIZE_MAX / 4, 8);
}

TEST(a_failed_job_releases_what_it_holds) {
    int released = 0;
    assert_int_equal(run(ask_too_much, &released), -ENOMEM);
    assert_int_equal(released, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(maps_agree_with_an_array),
                                       cmocka_unit_test(texts_are_numbered_in_order),
                                       cmocka_unit_test(a_failed_job_releases_what_it_holds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
