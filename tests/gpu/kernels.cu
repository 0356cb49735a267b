// A memory-bound and a compute-bound kernel, and a plain CUDA program that runs them.
//
// check.cmake finds the lines on which the samples must fall by the words that end them. A stall is
// charged to the instruction that waits, so each loop is one line with all its work on it.
#include "shape.h"

#include <cstdio>

// Each load's address depends on the one before, and lies far from it.
extern "C" __global__ void chase(unsigned rounds, unsigned *table) {
    unsigned at = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned mask = TABLE_WORDS - 1;
    for (unsigned i = 0; i < rounds; i++) at = at * 1664525u + table[at & mask] + 1; // HOT chase
    if (at == rounds)
        table[0] = at;
}

extern "C" __global__ void spin(unsigned rounds, unsigned *table) {
    float x = threadIdx.x, y = blockIdx.x;
    for (unsigned i = 0; i < rounds; i++) x = x * 0.999f + y, y = y * 0.998f + 1; // HOT spin
    if (x < 0)
        table[0] = 1;
}

// Prints the GPU's architecture and name. With no GPU it prints why, and exits with 77.
int main(int argc, char **) {
    cudaDeviceProp gpu;
    cudaError_t error = cudaGetDeviceProperties(&gpu, 0);
    if (error != cudaSuccess) {
        std::printf("%s (CUDA error %d)\n", cudaGetErrorString(error), error);
        return 77;
    }
    std::printf("sm_%d%d %s\n", gpu.major, gpu.minor, gpu.name);
    if (argc == 1)
        return 0;

    // With any argument, it does work through the runtime, whose amounts check.cmake knows.
    static char host[4096];
    unsigned *table = nullptr;
    cudaMalloc(&table, TABLE_WORDS * sizeof *table);
    cudaMemset(table, 0, 1 << 20);
    cudaMemcpy(table, host, sizeof host, cudaMemcpyHostToDevice);
    for (int i = 0; i < 3; i++)
        spin<<<BLOCKS, THREADS>>>(10000, table);
    cudaDeviceSynchronize();
    return cudaGetLastError() != cudaSuccess;
}
