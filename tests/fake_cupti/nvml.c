/* NVML. Its header is not always part of a toolkit, so the few calls are declared here. */
#include "fake.h"

#include <stdatomic.h>
#include <stdio.h>

enum {
    UNINITIALISED = 1,
    INVALID_ARGUMENT = 2,
    NOT_FOUND = 6
};

struct rates {
    unsigned gpu, memory;
};

int nvmlInit_v2(void);
int nvmlShutdown(void);
int nvmlDeviceGetHandleByPciBusId_v2(const char *id, void **device);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device);
int nvmlDeviceGetUtilizationRates(void *device, struct rates *rates);
const char *nvmlErrorString(int error);

static atomic_int users;
static char devices[FAKE_DEVICES];

static int check(const char *call) {
    if (fake_forked())
        fake_breach("fork", "%s in a forked child", call);
    int error = fake_fault(call);
    return error || users ? error : UNINITIALISED;
}

int nvmlInit_v2(void) {
    int error = fake_fault(__func__);
    users += !error;
    return error;
}

int nvmlShutdown(void) {
    int error = check(__func__);
    users -= !error;
    return error;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *id, void **device) {
    int error = check(__func__);
    unsigned bus;
    if (error)
        return error;
    if (sscanf(id, "%*x:%x:00.0", &bus) != 1 || bus - 0x10 >= FAKE_DEVICES)
        return NOT_FOUND;
    *device = &devices[bus - 0x10];
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) {
    (void)device;
    fake_breach("nvml", "device %u was found by its index, which is not CUDA's", index);
}

/* Only the first device is ever busy. */
int nvmlDeviceGetUtilizationRates(void *device, struct rates *rates) {
    int error = check(__func__);
    if (error)
        return error;
    *rates = (struct rates){0};
    if (device == &devices[0])
        fake_utilisation(&rates->gpu, &rates->memory);
    return device == &devices[0] || device == &devices[1] ? 0 : INVALID_ARGUMENT;
}

const char *nvmlErrorString(int error) {
    return error == 9 ? "Driver Not Loaded" : error == 3 ? "Not Supported" : "Unknown Error";
}
