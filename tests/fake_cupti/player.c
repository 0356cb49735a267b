/* A CUDA program that does what its steps say, each a word and its arguments. */
#include "player.h"

#include "fake.h"
#include "scenario.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define CUDA(call) CHECK((call) == CUDA_SUCCESS)

/* Makes a driver call, from inside the CUDA runtime's call if the step "runtime" has come. */
#define THROUGH(runtime, version, kernel, work)                                                    \
    do {                                                                                           \
        static const char parameters[128];                                                         \
        struct fake_call outer = {CUPTI_CB_DOMAIN_RUNTIME_API,                                     \
                                  CUPTI_RUNTIME_TRACE_CBID_##runtime##_v##version,                 \
                                  #runtime,                                                        \
                                  kernel,                                                          \
                                  parameters,                                                      \
                                  .scratch = 0};                                                   \
        if (uses_runtime)                                                                          \
            fake_enter(&outer);                                                                    \
        CUDA(work);                                                                                \
        if (uses_runtime)                                                                          \
            fake_leave(&outer, CUDA_SUCCESS);                                                      \
    } while (0)

enum {
    MOST = 16
};

static bool uses_runtime;
static _Atomic long *stepped;
static CUcontext contexts[MOST];
static CUmodule modules[MOST];
static CUgraph graph;
static CUgraphExec runnable;

static _Thread_local struct place {
    int context;
    CUstream stream;
    CUstream streams[MOST];
    char **steps;
} here;

static CUfunction function_of(const struct step *step) {
    CUfunction function;
    CUDA(cuModuleGetFunction(&function, modules[here.context], step->name));
    return function;
}

static bool launch(const struct step *step) {
    if (!IS("launch") && !IS("launch_ex") && !IS("cooperative") && !IS("bad_launch"))
        return false;
    CUfunction function = function_of(step);
    unsigned ns = (unsigned)step->number[0] * 1000;
    void *values[] = {&ns};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, .hStream = here.stream};
    if (IS("launch"))
        THROUGH(__cudaLaunchKernel, 13000, step->name,
                cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, here.stream, values, NULL));
    else if (IS("launch_ex"))
        THROUGH(cudaLaunchKernelExC, 11060, step->name,
                cuLaunchKernelEx(&config, function, values, NULL));
    else if (IS("cooperative"))
        THROUGH(cudaLaunchCooperativeKernel, 9000, step->name,
                cuLaunchCooperativeKernel(function, 1, 1, 1, 1, 1, 1, 0, here.stream, values));
    else
        CHECK(cuLaunchKernelEx(&config, function, NULL, NULL) == CUDA_ERROR_INVALID_VALUE);
    return true;
}

static bool work(const struct step *step) {
    size_t bytes = (size_t)step->number[0];
    CUcontext context = contexts[here.context];
    if (IS("upload"))
        THROUGH(cudaMemcpy, 3020, NULL, cuMemcpyHtoD(0, NULL, bytes));
    else if (IS("download"))
        THROUGH(cudaMemcpy, 3020, NULL, cuMemcpyDtoH(NULL, 0, bytes));
    else if (IS("copy"))
        THROUGH(cudaMemcpyAsync, 3020, NULL, cuMemcpyDtoDAsync(0, 0, bytes, here.stream));
    else if (IS("peer"))
        THROUGH(cudaMemcpyPeerAsync, 4000, NULL,
                cuMemcpyPeerAsync(0, context, 0, context, bytes, here.stream));
    else if (IS("memset"))
        THROUGH(cudaMemsetAsync, 3020, NULL, cuMemsetD8Async(0, 0, bytes, here.stream));
    else if (IS("sync"))
        THROUGH(cudaDeviceSynchronize, 3020, NULL, cuCtxSynchronize());
    else if (IS("stream_sync"))
        THROUGH(cudaStreamSynchronize, 3020, NULL, cuStreamSynchronize(here.stream));
    else if (IS("free"))
        THROUGH(cudaFree, 3020, NULL, cuMemFree(0));
    else if (IS("capture"))
        THROUGH(cudaStreamBeginCapture, 10000, NULL,
                cuStreamBeginCapture(here.stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    else if (IS("bad_capture"))
        CHECK(cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL) != CUDA_SUCCESS);
    else if (IS("end_capture")) /* With the flags to instantiate it. */
        THROUGH(cudaStreamEndCapture, 10000, NULL,
                (graph && cuGraphDestroy(graph)) || cuStreamEndCapture(here.stream, &graph) ||
                    cuGraphInstantiate(&runnable, graph, bytes));
    else if (IS("graph"))
        THROUGH(cudaGraphLaunch, 10000, NULL, cuGraphLaunch(runnable, here.stream));
    else
        return launch(step);
    return true;
}

static void destroy_streams(void) {
    for (int i = 0; i < MOST; i++)
        if (here.streams[i])
            CUDA(cuStreamDestroy(here.streams[i]));
    here = (struct place){.context = here.context};
}

static bool resource(const struct step *step) {
    int number = (int)step->number[0];
    if (IS("init")) {
        CUDA(cuInit(0));
    } else if (IS("runtime")) {
        uses_runtime = true;
    } else if (IS("context")) { /* Its number, and its device. */
        here.context = number;
        if (!contexts[number])
            CUDA(cuCtxCreate(&contexts[number], NULL, 0, (int)step->number[1]));
        CUDA(cuCtxSetCurrent(contexts[number]));
    } else if (IS("destroy")) {
        destroy_streams();
        THROUGH(cudaDeviceReset, 3020, NULL, cuCtxDestroy(contexts[here.context]));
        CUDA(cuCtxSetCurrent(contexts[here.context] = NULL));
    } else if (IS("module")) {
        CUDA(cuModuleLoad(&modules[here.context], step->text));
    } else if (IS("unload")) {
        CUDA(cuModuleUnload(modules[here.context]));
    } else if (IS("stream")) {
        if (number && !here.streams[number])
            CUDA(cuStreamCreate(&here.streams[number], 0));
        here.stream = here.streams[number];
    } else {
        return false;
    }
    return true;
}

static bool world(const struct step *step) {
    int64_t ns = (int64_t)step->number[0] * 1000;
    if (IS("settle"))
        fake_settle();
    else if (IS("hold"))
        fake_hold(here.stream, step->number[0] > 0);
    else if (IS("child"))
        fake_follow(here.stream, CUPTI_ACTIVITY_KIND_CDP_KERNEL, function_of(step), ns);
    else if (IS("device_graph"))
        fake_follow(here.stream, CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE, NULL, ns);
    else if (IS("migrate"))
        fake_follow(here.stream, CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, NULL, ns);
    else if (IS("fatal"))
        fake_tool->fatal();
    else if (IS("utilise"))
        fake_utilise((unsigned)step->number[0], (unsigned)step->number[1]);
    else if (IS("until")) /* The fake has counted this many of something. */
        while (fake_counted(step->name) < (uint64_t)step->number[0])
            usleep(1000);
    else if (IS("sleep"))
        fake_sleep(ns);
    else if (IS("step"))
        *stepped += (long)step->number[0];
    else if (IS("kill"))
        raise(SIGKILL);
    else if (IS("exit"))
        exit((int)step->number[0]);
    else if (IS("say"))
        puts(step->text);
    else
        return false;
    return true;
}

static struct step parse(const char *text) {
    struct step step = {0};
    int used = 0;
    sscanf(text, "%31s %n", step.verb, &used);
    step.text = text + used;
    double *number = step.number;
    sscanf(step.text, "%255s", step.name);
    if (sscanf(step.text, "%lf %lf %lf", number, number + 1, number + 2) < 1)
        sscanf(step.text, "%*s %lf", number);
    return step;
}

static char **run(char **steps);

static void *run_beside(void *parent) {
    here = (struct place){.context = ((struct place *)parent)->context};
    CUDA(cuCtxSetCurrent(contexts[here.context]));
    char **end = run(((struct place *)parent)->steps);
    destroy_streams();
    return (void *)end;
}

/* Runs up to the step "done" that closes a "repeat N" or a "threads N", and returns that one. */
static char **run(char **steps) {
    for (; *steps && strcmp(*steps, "done") != 0; steps++) {
        const struct step *step = (struct step[]){parse(*steps)};
        char **body = here.steps = steps + 1;
        int count = (int)step->number[0];
        if (IS("repeat")) {
            while (count--)
                steps = run(body);
        } else if (IS("threads")) {
            pthread_t threads[MOST];
            for (int i = 0; i < count; i++)
                threads[i] = start_thread(run_beside, &here);
            for (int i = 0; i < count; i++)
                CHECK(pthread_join(threads[i], (void **)&steps) == 0);
        } else {
            CHECK(work(step) || resource(step) || annotation(step) || world(step));
        }
        CUcontext current;
        CUDA(cuCtxGetCurrent(&current));
        CHECK(current == contexts[here.context]);
    }
    return steps;
}

void play(char **steps, _Atomic long *clock_steps);

void play(char **steps, _Atomic long *clock_steps) {
    stepped = clock_steps;
    run(steps);
    if (contexts[here.context])
        destroy_streams();
}
