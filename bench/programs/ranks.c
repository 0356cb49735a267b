/* One rank of a job, with 200 regions and a counter. */
#include <stdio.h>
#include <takt/takt.h>

enum {
    GROUPS = 20,
    IN_GROUP = 9
};

int main(void) {
    takt_counter *flop = takt_counter_get("flop");
    char name[32];
    for (int group = 0; group < GROUPS; group++) {
        snprintf(name, sizeof name, "stage %d", group);
        takt_begin(name);
        /* The first kernel of each stage repeats, and so has a histogram. */
        for (int call = -10; call < IN_GROUP; call++) {
            snprintf(name, sizeof name, "kernel %d.%d", group, call < 0 ? 0 : call);
            takt_begin(name);
            takt_counter_add(flop, 1000);
            takt_end(name);
        }
        takt_end(NULL);
    }
    return 0;
}
