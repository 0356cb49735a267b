/* A tree of 50,000 regions, each with a few calls. */
#include <stdio.h>
#include <takt/takt.h>

enum {
    GROUPS = 250,
    IN_GROUP = 199,
    CALLS = 4
};

int main(void) {
    char name[32];
    for (int group = 0; group < GROUPS; group++) {
        snprintf(name, sizeof name, "stage %d", group);
        takt_begin(name);
        for (int call = 0; call < IN_GROUP * CALLS; call++) {
            snprintf(name, sizeof name, "kernel %d.%d", group, call / CALLS);
            takt_begin(name);
            takt_end(name);
        }
        takt_end(NULL);
    }
    return 0;
}
