/* Calls a short region often, and prints what takt says of it and of its parent. */
#define READING_NS 10
#include "report_clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <takt/takt.h>

static int show(const char *name) {
    takt_figures figures = {.size = sizeof figures};
    int error = takt_region_figures(name, &figures);
    printf("%" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64 "\n",
           figures.calls, figures.timed_calls, figures.total_ns, figures.total_error_ns,
           figures.self_ns, figures.self_error_ns);
    return error;
}

int main(void) {
    TAKT_BEGIN("run");
    for (int i = 0; i < 50000; i++) {
        TAKT_SCOPE("tiny");
        pass(i % 100);
    }
    TAKT_END("run");
    return show("run") || show("tiny");
}
