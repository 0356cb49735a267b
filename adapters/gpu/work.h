/* Charges finished GPU work to the node that launched it, to its device and to the timeline. */
#pragma once

#include "device_clock.h"
#include "store/gpu.h"

struct work {
    enum gpu_kind kind;
    const char *name;
    uint64_t bytes;
    uint64_t start; /* The device's timestamps, or 0 for none. */
    uint64_t end;
    uint32_t device;
    uint32_t stream;
    uint32_t correlation;
    bool in_graph;
    bool is_pageable;
    bool is_unlaunched; /* No call of the program's asked for it, so it has no `correlation`. */
};

void work_set_up(device_clock_reader *reader);

/* The program is giving a device work, of which there may never be a record. */
void work_expect(uint32_t device);

/* Reorders the batch. Returns how many there was no room for. */
uint64_t work_add(struct work *batch, size_t count);
