#include "recorder/hardware/hardware.h"

#include "base/system.h"
#include "recorder/hardware/meters.h"

#include <errno.h>
#include <pthread.h>
#include <stddef.h>

#define AMD_L2 "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS"
#define AMD_L2_MISSES ":LS_RD_BLK_C:IC_FILL_MISS"
#define AMD_L2_HITS                                                                                \
    ":LS_RD_BLK_C_S:LS_RD_BLK_L_HIT_X:LS_RD_BLK_L_HIT_S:LS_RD_BLK_X:IC_FILL_HIT_X:IC_FILL_HIT_S"

/* The first name that libpfm4 knows on this CPU is used. Those of the kernel come last. */
static const char *const names[HARDWARE_FIELDS][3] = {
    [HARDWARE_L1I_ACCESSES] = {"perf::L1-ICACHE-LOADS"},
    [HARDWARE_L1I_MISSES] = {"perf::L1-ICACHE-LOAD-MISSES"},
    [HARDWARE_L1D_ACCESSES] = {"perf::L1-DCACHE-LOADS"},
    [HARDWARE_L1D_MISSES] = {"perf::L1-DCACHE-LOAD-MISSES"},
    [HARDWARE_L2_ACCESSES] = {"L2_RQSTS:ALL_DEMAND_REFERENCES", AMD_L2 AMD_L2_MISSES AMD_L2_HITS},
    [HARDWARE_L2_MISSES] = {"L2_RQSTS:ALL_DEMAND_MISS", AMD_L2 AMD_L2_MISSES},
    [HARDWARE_L3_ACCESSES] = {"perf::LLC-LOADS"},
    [HARDWARE_L3_MISSES] = {"perf::LLC-LOAD-MISSES"},
    [HARDWARE_INSTRUCTIONS] = {"perf::INSTRUCTIONS"},
    [HARDWARE_CYCLES] = {"perf::CYCLES"},
    [HARDWARE_FP_INSTRUCTIONS] = {"FP_ARITH_INST_RETIRED:0xff"}, /* Of every width. */
    [HARDWARE_LOAD_INSTRUCTIONS] = {"MEM_INST_RETIRED:ALL_LOADS", "LD_RETIRED"},
    [HARDWARE_STORE_INSTRUCTIONS] = {"MEM_INST_RETIRED:ALL_STORES", "ST_RETIRED"},
    [HARDWARE_BRANCH_INSTRUCTIONS] = {"perf::BRANCHES"},
    [HARDWARE_ITLB_MISSES] = {"perf::ITLB-LOAD-MISSES"},
    [HARDWARE_DTLB_MISSES] = {"perf::DTLB-LOAD-MISSES"},
    [HARDWARE_CONDITIONAL_BRANCHES] = {"BR_INST_RETIRED:COND",
                                       "RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS"},
    [HARDWARE_TAKEN_BRANCHES] = {"BR_INST_RETIRED:COND_TAKEN"},
    [HARDWARE_MISPREDICTED_BRANCHES] = {"BR_MISP_RETIRED:COND", "perf::BRANCH-MISSES"},
};

static struct event_code codes[HARDWARE_FIELDS];
static uint32_t encoded;

static void encode_all(void) {
    own_work_depth++;
    for (unsigned field = 0; field < HARDWARE_FIELDS; field++)
        for (const char *const *name = names[field]; *name && !(encoded >> field & 1); name++)
            encoded |= (uint32_t)!event_encode(*name, &codes[field]) << field;
    own_work_depth--;
}

/* A stretch is its last reading less its first, and the sums wrap in between. */
static void read_all(struct hardware_tally *tally, bool resumes) {
    struct meters *meters = meters_of_thread();
    tally->fields &= meters ? encoded : 0;
    for (unsigned field = 0; field < HARDWARE_FIELDS; field++) {
        if (!(tally->fields >> field & 1) || resumes == (tally->of[field].event != 0))
            continue;
        struct meter *meter = &meters->of_tasks[field];
        struct event_reading now;
        if (!meter_read(meter, &codes[field], &now) ||
            (!resumes && meter->event.id != tally->of[field].event)) {
            tally->fields &= ~HARDWARE_SET(field, 1);
            continue;
        }
        tally->of[field].event = resumes ? meter->event.id : 0;
        struct event_reading *sum = &tally->of[field].sum;
        uint64_t sign = resumes ? UINT64_MAX : 1;
        sum->count += sign * now.count;
        sum->enabled_ns += sign * now.enabled_ns;
        sum->running_ns += sign * now.running_ns;
    }
}

void hardware_resume(struct hardware_tally *tally) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, encode_all);
    /* Opening one event is slow, and must not be counted by the others. */
    struct meters *meters = meters_of_thread();
    for (unsigned field = 0; meters && field < HARDWARE_FIELDS; field++)
        if ((tally->fields & encoded) >> field & 1 && !meters->of_tasks[field].event.id)
            meter_read(&meters->of_tasks[field], &codes[field], &(struct event_reading){0});
    read_all(tally, true);
    errno = saved_errno;
}

void hardware_suspend(struct hardware_tally *tally) {
    int saved_errno = errno;
    read_all(tally, false);
    errno = saved_errno;
}

int64_t hardware_result(const struct hardware_tally *tally, enum hardware_field field,
                        bool *scaled) {
    const struct event_reading *sum = &tally->of[field].sum;
    if (!(tally->fields >> field & 1) || tally->of[field].event || !sum->running_ns)
        return -1;
    if (sum->running_ns >= sum->enabled_ns)
        return (int64_t)sum->count;
    *scaled = true;
    return (int64_t)event_estimate(sum, sum->enabled_ns);
}
