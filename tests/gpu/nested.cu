// Work that the GPU starts by itself: a child kernel, a migration, or a graph.
#include <cstring>

extern "C" __global__ void child(unsigned *words) {
    words[threadIdx.x * 1024]++;
}

extern "C" __global__ void parent(unsigned *words) {
    child<<<1, 256>>>(words);
}

extern "C" __global__ void launcher(cudaGraphExec_t graph) {
    cudaGraphLaunch(graph, cudaStreamGraphFireAndForget);
}

template <typename Launch> static cudaGraphExec_t capture(cudaStream_t stream, Launch launch) {
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    launch();
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&runnable, graph, cudaGraphInstantiateFlagDeviceLaunch);
    cudaGraphUpload(runnable, stream);
    return runnable;
}

int main() {
    unsigned *words = nullptr;
    cudaStream_t stream;
    if (cudaMallocManaged(&words, 1 << 20) != cudaSuccess)
        return 1;
    std::memset(words, 0, 1 << 20);
    parent<<<1, 1>>>(words);
    cudaStreamCreate(&stream);
    cudaGraphExec_t inner = capture(stream, [&] { child<<<1, 256, 0, stream>>>(words); });
    cudaGraphLaunch(capture(stream, [&] { launcher<<<1, 1, 0, stream>>>(inner); }), stream);
    cudaDeviceSynchronize();
    return cudaGetLastError() != cudaSuccess;
}
