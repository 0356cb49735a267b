/* Prints, as JSON, how takt's memory follows the number of calls or of paths.
 *
 * usage: memory calls FEW MANY
 *        memory paths PATHS CALLS_EACH
 */
#include "gauge.h"

#include <takt/takt.h>

static long peak_after(long calls) {
    for (long i = 0; i < calls; i++) {
        TAKT_SCOPE("call");
    }
    return peak_resident_bytes();
}

static void follow_calls(long few, long many) {
    long early = peak_after(few);
    long late = peak_after(many - few);
    printf("{\"early_bytes\": %ld, \"late_bytes\": %ld}\n", early, late);
}

static void follow_paths(long paths, long calls_each) {
    long before = resident_bytes();
    for (long call = 0; call < calls_each; call++) {
        for (long path = 0; path < paths; path++) {
            char name[32];
            snprintf(name, sizeof name, "region_%09ld", path);
            takt_begin(name);
            takt_end(name);
        }
    }
    printf("{\"grown_bytes\": %ld}\n", resident_bytes() - before);
}

int main(int argc, char **argv) {
    /* The first reading brings in pages of its own, which are not takt's. */
    peak_resident_bytes();
    if (argc == 4 && strcmp(argv[1], "calls") == 0)
        follow_calls(positive(argv[2]), positive(argv[3]));
    else if (argc == 4 && strcmp(argv[1], "paths") == 0)
        follow_paths(positive(argv[2]), positive(argv[3]));
    else
        fail("usage", "memory calls FEW MANY, or memory paths PATHS CALLS_EACH");
    return 0;
}
