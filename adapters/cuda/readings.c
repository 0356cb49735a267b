#include "cuda/readings.h"

#include "cuda/contexts.h"

#include <dlfcn.h>

/* NVML comes with the driver, but its header is often missing. Its calls return 0 for success. */
struct rates {
    unsigned gpu; /* Percentages of NVML's latest period in which each was at work. */
    unsigned memory;
};

enum {
    MOST_DEVICES = 64,
    NOT_LOADED = -1
};

static struct {
    int (*start)(void);
    int (*find)(const char *bus_id, void **device);
    int (*read)(void *device, struct rates *rates);
    bool started;
    bool failed;
    void *devices[MOST_DEVICES]; /* By CUDA's numbers, which are not NVML's. */
} nvml;

static int start(void) {
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (!library)
        return NOT_LOADED;
    nvml.start = (__typeof__(nvml.start))dlsym(library, "nvmlInit_v2");
    nvml.find = (__typeof__(nvml.find))dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
    nvml.read = (__typeof__(nvml.read))dlsym(library, "nvmlDeviceGetUtilizationRates");
    return nvml.start && nvml.find && nvml.read ? nvml.start() : NOT_LOADED;
}

/* Returns false if CUDA does not answer, as when it is shutting down. */
static bool bus_id_of(uint32_t number, char *bus_id, int size) {
    CUdevice device = 0;
    return DRIVER_DOES(cuDeviceGet, &device, (int)number) &&
           DRIVER_DOES(cuDeviceGetPCIBusId, bus_id, size, device);
}

void readings_take(void) {
    if (nvml.failed)
        return;
    int error = nvml.started ? 0 : start();
    nvml.started = true;
    struct rates busiest = {0};
    bool any = false;
    for (struct context *context = contexts_newest(); context && !error; context = context->older) {
        uint32_t number = LOAD(context->device);
        if (number >= MOST_DEVICES)
            continue;
        char bus_id[32];
        if (!nvml.devices[number] && bus_id_of(number, bus_id, sizeof bus_id))
            error = nvml.find(bus_id, &nvml.devices[number]);
        struct rates rates = {0};
        if (error || !nvml.devices[number] || (error = nvml.read(nvml.devices[number], &rates)))
            continue;
        busiest = !any || rates.gpu > busiest.gpu ? rates : busiest;
        any = true;
    }
    nvml.failed = error;
    if (error == NOT_LOADED)
        takt_adapter_warn(
            "GPU: the metric trigger gets no readings, as NVML (libnvidia-ml.so.1) "
            "cannot be loaded; install it with the driver, or call takt_sample_reading");
    else if (error)
        takt_adapter_warn(
            "GPU: the metric trigger gets no readings, as NVML refuses them (error %d), "
            "as it does under MIG; call takt_sample_reading",
            error);
    else if (any)
        takt_adapter_reading(busiest.gpu / 100.0, busiest.memory / 100.0);
}
