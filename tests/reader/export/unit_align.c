/* Clock alignment, on made-up machines whose true times are known. */
#include "unit.h"

#include "reader/timeline/align.h"

#include <math.h>

enum {
    MOST_HOSTS = 40,
    MESSAGES = 3000
};

enum pattern {
    ANY_PAIR,
    RING_ONE_WAY,
    CHAIN_BOTH_WAYS,
    PATTERNS
};

struct world {
    uint64_t number;
    bool skewed;
    size_t broken_before;
};

static double uniform(void) {
    return (double)(random_word() >> 11) / (double)(UINT64_C(1) << 53);
}

static void try_world(struct arena *arena, void *data) {
    struct world *world = data;
    enum pattern pattern = world->number % PATTERNS;
    uint32_t hosts = 2 + (uint32_t)random_below(MOST_HOSTS - 1);
    double length_ns = pow(10, 7 + 5 * uniform());
    struct clocks clocks = {0};
    for (uint32_t i = 0; i < hosts; i++) {
        /* The ticks are the true time. A host is up to an hour and 500 parts in a million out. */
        double offset_ns = world->skewed ? pow(10, 12.5 * uniform()) : 0;
        double rate = 1 + (world->skewed ? 1e-3 * (uniform() - 0.5) : 0);
        *ARRAY_PUSH(arena, clocks.hosts) =
            (struct host_clock){.line = {0, (int64_t)offset_ns, rate}};
    }
    struct crossing *truth = arena_alloc(arena, MESSAGES, sizeof *truth);
    struct crossing *seen = arena_alloc(arena, MESSAGES, sizeof *seen);
    const struct host_clock *clock = clocks.hosts.items;
    for (size_t i = 0; i < MESSAGES; i++) {
        uint32_t from = (uint32_t)random_below(hosts);
        uint32_t to =
            (from + 1 + (pattern == ANY_PAIR ? (uint32_t)random_below(hosts - 1) : 0)) % hosts;
        if (pattern == CHAIN_BOTH_WAYS && from && (!to || uniform() < 0.5))
            to = from - 1;
        double sent = floor(length_ns * uniform());
        double arrived = sent + floor(1000 * pow(1000, pow(uniform(), 3)));
        truth[i] = (struct crossing){from, to, sent, arrived};
        seen[i] =
            (struct crossing){from, to, (double)clock_line_ns(&clock[from].line, (uint64_t)sent),
                              (double)clock_line_ns(&clock[to].line, (uint64_t)arrived)};
        world->broken_before += seen[i].arrived_ns < seen[i].sent_ns;
    }
    align_clocks(arena, &clocks, seen, MESSAGES);
    for (const struct crossing *message = truth; message < truth + MESSAGES; message++) {
        int64_t sent = clock_line_ns(&clock[message->from].line, (uint64_t)message->sent_ns);
        int64_t arrived = clock_line_ns(&clock[message->to].line, (uint64_t)message->arrived_ns);
        if (arrived < sent)
            fail_msg("number %d: a message takes %d ns", (int)world->number, (int)(arrived - sent));
        if (!world->skewed)
            assert_true(sent == (int64_t)message->sent_ns);
    }
    for (uint32_t i = 0; i < hosts; i++)
        assert_true(fabs(clock[i].line.ns_per_tick - 1) < 1e-3 + 1e5 / length_ns);
}

static size_t try_worlds(bool skewed) {
    char message[ARENA_MESSAGE_SIZE];
    size_t broken = 0;
    for (uint64_t number = 1; number <= 90; number++) {
        struct world world = {number, skewed, 0};
        assert_int_equal(arena_run(try_world, &world, message), 0);
        broken += world.broken_before > 0;
    }
    return broken;
}

TEST(no_message_arrives_before_it_was_sent) {
    assert_true(try_worlds(true) > 80);
}

TEST(clocks_that_agree_are_left_alone) {
    assert_int_equal(try_worlds(false), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_message_arrives_before_it_was_sent),
        cmocka_unit_test(clocks_that_agree_are_left_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
