/* Puts the clocks of all of a run's processes on one axis. */
#pragma once

#include "reader/profile/profile.h"

/* A reading of `ticks` happened at `at_ns` of the run, and the clock runs at this rate. */
struct clock_line {
    uint64_t ticks;
    int64_t at_ns;
    double ns_per_tick;
};

/* The processes of one machine, which read one clock. */
struct host_clock {
    struct clock_line line;
    uint64_t first_ticks; /* When the earliest of them began. */
    uint64_t measured;    /* How many ticks the rate was measured over. */
};

struct clocks {
    ARRAY(struct host_clock) hosts;
    uint32_t *host_of; /* For each source. */
    bool has_arrows;
};

/* From the anchors alone, so that machines agree as well as their real-time clocks do. */
struct clocks clocks_read(struct profile *profile);

/* Adds `shift_ns`, and `drift` times the time since `centre_ns`, to a host's times. */
void clocks_correct(struct host_clock *host, double shift_ns, double drift, double centre_ns);

/* Moves all hosts together, so that the earliest process begins at `start_ns`. */
void clocks_start_at(struct clocks *clocks, int64_t start_ns);
int64_t clocks_start(const struct clocks *clocks);

/* The line of a process that is open. */
struct clock_line clocks_line(const struct clocks *clocks, const struct profile *profile,
                              const struct loaded *loaded);

int64_t clock_line_ns(const struct clock_line *line, uint64_t ticks);
