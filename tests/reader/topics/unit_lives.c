/* Whatever the recorder and the watcher have counted for a thread, its states add up to its life.
 */
#include "reader/topics/account/lives.h"
#include "unit.h"

#include <fenv.h>
#include <math.h>

#define MS INT64_C(1000000)

enum {
    CASES = 20000,
    PID = 100,
};

/* What one file says of the main thread, which has one stack that runs and one that sleeps. */
struct counted {
    struct life_record life;
    uint32_t samples;
    uint32_t kernel_samples;
    int64_t asleep_ns;
};

struct trial {
    struct counted files[WRITERS];
    bool has_ended;
    struct states states;
    double lived_ns;
};

static struct loaded *load(struct arena *arena, struct counted *counted, bool has_ended) {
    struct loaded *loaded = arena_alloc(arena, 1, sizeof *loaded);
    struct image *image = loaded->image = arena_alloc(arena, 1, sizeof *image);
    loaded->fate = has_ended ? FATE_ENDED : FATE_RUNNING;
    image->header.identity.pid = counted->life.tid = PID;
    image->header.sampling.period_ns = MS;
    *ARRAY_PUSH(arena, image->optionals) = (struct optional_record){
        RECORD_LIFE, .span = {(char *)&counted->life, .size = sizeof counted->life}};
    *ARRAY_PUSH(arena, image->frames) = (struct image_frame){
        .parent = NONE, .count = counted->samples, .kernel_count = counted->kernel_samples};
    *ARRAY_PUSH(arena, image->frames) =
        (struct image_frame){.parent = NONE,
                             .address = wait_address(WAIT_SLEEP, 0),
                             .blocked_us = (uint64_t)counted->asleep_ns / 1000};
    return loaded;
}

static void add_up(struct arena *arena, void *data) {
    struct trial *trial = data;
    struct lives lives = {0};
    for (size_t writer = 0; writer < WRITERS; writer++)
        lives.files[writer] = load(arena, &trial->files[writer], trial->has_ended);
    lives_read(arena, &lives);
    trial->states = lives.threads.items->unseen;
    trial->lived_ns = lives.threads.items->lived_ns;
    for (size_t writer = 0; writer < WRITERS; writer++) {
        FOR_EACH (frame, lives.files[writer]->image->frames) {
            struct states time = lives_time_of(&lives, writer, frame);
            states_add(&trial->states, &time);
        }
    }
}

static void run(struct trial *trial) {
    char message[ARENA_MESSAGE_SIZE];
    assert_int_equal(arena_run(add_up, trial, message), 0);
}

/* From a nanosecond to a day, and often none. */
static int64_t any_time(void) {
    return random_below(3) ? (int64_t)(random_word() >> (17 + random_below(47))) : 0;
}

static struct counted any_counted(void) {
    struct counted counted = {
        {.lived_ns = any_time(), .used = {any_time(), any_time()}, .ready_ns = any_time()},
        .samples = (uint32_t)(any_time() / MS),
        .asleep_ns = any_time()};
    const uint32_t in_kernel[] = {0, counted.samples, (uint32_t)random_below(counted.samples + 1)};
    counted.kernel_samples = in_kernel[random_below(COUNT_OF(in_kernel))];
    return counted;
}

TEST(the_states_add_up_to_the_life) {
    for (int i = 0; i < CASES; i++) {
        struct trial trial = {{any_counted(), any_counted()}, .has_ended = random_below(2)};
        feclearexcept(FE_ALL_EXCEPT);
        run(&trial);
        assert_false(fetestexcept(FE_INVALID | FE_DIVBYZERO));
        assert_true(fabs((double)trial.states.total_ns - trial.lived_ns) < 20);
        for (size_t k = 0; k < THREAD_STATES; k++)
            assert_true(trial.states.ns[k] >= 0);
    }
}

/* A virtual machine's host can take the CPU away, and the kernel then counts nothing. */
TEST(time_that_nobody_saw_does_not_lengthen_a_sleep) {
    struct trial trial = {{{{.lived_ns = 5000 * MS, .used.user_ns = 1000 * MS}, .samples = 1000},
                           {.asleep_ns = 3000 * MS}},
                          .has_ended = true};
    run(&trial);
    assert_in_range(trial.states.ns[IN_SLEEP], 3000 * MS, 3100 * MS);
    assert_in_range(trial.states.ns[IN_OTHER], 900 * MS, 1000 * MS);
}

TEST(a_thread_that_only_slept_has_slept_for_all_its_life) {
    struct trial trial = {{{{.lived_ns = 600 * MS}, .samples = 0}, {.asleep_ns = 550 * MS}},
                          .has_ended = true};
    run(&trial);
    assert_int_equal(trial.states.ns[IN_SLEEP], 600 * MS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_states_add_up_to_the_life),
        cmocka_unit_test(time_that_nobody_saw_does_not_lengthen_a_sleep),
        cmocka_unit_test(a_thread_that_only_slept_has_slept_for_all_its_life),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
