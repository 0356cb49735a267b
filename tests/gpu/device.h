/* Running the kernels of kernels.cu through the driver API, which the fake driver also has. */
#pragma once

#include "shape.h"

#include <cuda.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CUDA(call) cuda_check(call, #call)

static CUcontext context;
static CUmodule module;
static CUstream stream;
static CUdeviceptr words;

struct kernel {
    CUfunction function;
    unsigned rounds;
};

static inline void cuda_check(CUresult result, const char *call) {
    const char *text = "unknown error";
    if (result == CUDA_SUCCESS)
        return;
    cuGetErrorString(result, &text);
    fprintf(stderr, "%s: %s (%d)\n", call, text, result);
    _Exit(1);
}

static inline int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline void open_device(const char *cubin) {
    CUdevice device;
    CUDA(cuInit(0));
    CUDA(cuDeviceGet(&device, 0));
    CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CUDA(cuCtxSetCurrent(context));
    CUDA(cuModuleLoad(&module, cubin));
    CUDA(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CUDA(cuMemAlloc(&words, TABLE_WORDS * sizeof(unsigned)));
}

static inline struct kernel find_kernel(const char *name, unsigned rounds) {
    struct kernel kernel = {.rounds = rounds};
    CUDA(cuModuleGetFunction(&kernel.function, module, name));
    return kernel;
}

static inline void launch(struct kernel kernel) {
    void *values[] = {&kernel.rounds, &words};
    CUDA(cuLaunchKernel(kernel.function, BLOCKS, 1, 1, THREADS, 1, 1, 0, stream, values, NULL));
}

static inline void finish(void) {
    CUDA(cuCtxSynchronize());
}

/* How long `count` launches in a row take, by CUDA's events. */
static inline int64_t timed_launches(struct kernel kernel, int count) {
    CUevent events[2];
    float milliseconds;
    for (int i = 0; i < 2; i++)
        CUDA(cuEventCreate(&events[i], CU_EVENT_DEFAULT));
    CUDA(cuEventRecord(events[0], stream));
    while (count--)
        launch(kernel);
    CUDA(cuEventRecord(events[1], stream));
    CUDA(cuEventSynchronize(events[1]));
    CUDA(cuEventElapsedTime(&milliseconds, events[0], events[1]));
    for (int i = 0; i < 2; i++)
        CUDA(cuEventDestroy(events[i]));
    return (int64_t)(milliseconds * 1e6);
}

/* A kernel with as many rounds as make it run for about this long. */
static inline struct kernel sized_kernel(const char *name, int64_t ns) {
    struct kernel kernel = find_kernel(name, 16);
    timed_launches(kernel, 1);
    int64_t taken;
    while ((taken = timed_launches(kernel, 1)) < 1000000 && kernel.rounds < 1U << 29)
        kernel.rounds *= 4;
    kernel.rounds = (unsigned)((double)kernel.rounds * (double)ns / (double)taken) + 1;
    return kernel;
}

/* Launches a kernel as the one node of a graph. */
static inline void launch_as_graph(struct kernel kernel) {
    CUgraph graph;
    CUgraphExec runnable;
    CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch(kernel);
    CUDA(cuStreamEndCapture(stream, &graph));
    CUDA(cuGraphInstantiateWithFlags(&runnable, graph, 0));
    CUDA(cuGraphLaunch(runnable, stream));
    finish();
    CUDA(cuGraphExecDestroy(runnable));
    CUDA(cuGraphDestroy(graph));
}
