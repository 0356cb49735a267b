#include "cuda/identity.h"

#include "cuda/contexts.h"
#include "store/gpu.h"

#include <stdio.h>

enum {
    MOST_DEVICES = 64
};

static bool describe(uint32_t number) {
    CUdevice device = 0;
    CUuuid uuid;
    struct gpu_identity_record record = {.device = number, "GPU"}; /* As nvidia-smi writes it. */
    if (!DRIVER_DOES(cuDeviceGet, &device, (int)number) ||
        !DRIVER_DOES(cuDeviceGetUuid_v2, &uuid, device) ||
        !DRIVER_DOES(cuDeviceGetName, record.model, sizeof record.model - 1, device))
        return false;
    for (int i = 0, used = 3; i < (int)sizeof uuid.bytes; i++)
        used += sprintf(record.uuid + used, "%s%02x",
                        !i || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "",
                        (unsigned char)uuid.bytes[i]);
    return takt_adapter_record(RECORD_GPU_IDENTITY, &record, sizeof record);
}

void identity_record(void) {
    static bool known[MOST_DEVICES];
    for (const struct context *context = contexts_newest(); context; context = context->older) {
        uint32_t number = LOAD(context->device);
        if (number < MOST_DEVICES && !LOAD(known[number]))
            STORE(known[number], describe(number));
    }
}
