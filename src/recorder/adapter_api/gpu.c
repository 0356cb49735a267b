#include "recorder/adapter_api/gpu.h"

#include "recorder/sample/automatic.h"
#include "recorder/sample/here.h"
#include "recorder/sample/phase.h"

#include <math.h>

static void (*before_reports)(void);

uint64_t takt_adapter_phase(uint32_t *name) {
    return name ? phase_describe(name) : phase_ticket();
}

uint64_t takt_adapter_phase_open(const char *name) {
    return phase_open(name, OPENER_TRIGGER);
}

void takt_adapter_phase_close(uint64_t ticket) {
    phase_close(ticket);
}

uint32_t takt_adapter_kernel_lists(void) {
    return automatic_kernel_lists();
}

bool takt_adapter_kernel_wanted(const char *name) {
    return automatic_wants_kernel(name);
}

bool takt_adapter_readings_wanted(void) {
    return automatic_wants_readings();
}

void takt_adapter_reading(double utilisation, double bandwidth) {
    automatic_reading((takt_reading){clock_ns(CLOCK_MONOTONIC), utilisation, bandwidth, NAN},
                      false);
}

uint32_t takt_adapter_stack(void) {
    return takt_adapter_header() ? here_store_stack() : 0;
}

void takt_adapter_before_reports(void (*catch_up)(void)) {
    PUBLISH(before_reports, catch_up);
}

void gpu_catch_up(void) {
    void (*catch_up)(void) = ACQUIRE(before_reports);
    if (catch_up)
        catch_up();
}
