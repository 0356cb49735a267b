/* A CUDA program that does what its steps say, each a word and its arguments. */
#include "fake.h"
#include "scenario.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <takt/takt.h>
#include <unistd.h>

#define CUDA(call) CHECK((call) == CUDA_SUCCESS)
#define IS(word) (!strcmp(step->verb, word))

/* The program is not linked to takt, and finds it only if a step asks for it. */
#define TAKT(name) ((__typeof__(&(takt_##name)))dlsym(RTLD_DEFAULT, "takt_" #name))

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

struct step {
    char verb[32];
    const char *text; /* All that follows the verb. */
    char name[256];   /* Its first word. */
    double number[3]; /* The numbers after the verb, or after `name` if that is none. */
};

static bool uses_runtime;
static atomic_bool flag;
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

static bool launch(const struct step *step) {
    if (!IS("launch") && !IS("launch_ex") && !IS("cooperative") && !IS("bad_launch"))
        return false;
    CUfunction function;
    CUDA(cuModuleGetFunction(&function, modules[here.context], step->name));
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
    else if (IS("end_capture"))
        THROUGH(cudaStreamEndCapture, 10000, NULL,
                cuStreamEndCapture(here.stream, &graph) || cuGraphInstantiate(&runnable, graph, 0));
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

static bool flag_is_set(void *unused) {
    (void)unused;
    return flag;
}

static bool flag_is_clear(void *unused) {
    return !flag_is_set(unused);
}

static bool annotation(const struct step *step) {
    const double *number = step->number;
    if (IS("begin"))
        TAKT(begin)(step->text);
    else if (IS("end"))
        TAKT(end)(NULL);
    else if (IS("start"))
        TAKT(sample_start)(step->text);
    else if (IS("stop"))
        TAKT(sample_stop)();
    else if (IS("start_if"))
        TAKT(sample_start_if)(step->text, flag_is_set, NULL);
    else if (IS("rule"))
        CHECK(!TAKT(sample_add_rule)(step->text, flag_is_set, flag_is_clear, NULL) &&
              !TAKT(sample_monitor)(true));
    else if (IS("flag"))
        flag = number[0] > 0;
    else if (IS("window")) /* An hour long, until the next such step. */
        CHECK(!TAKT(sample_add_window)(3600000000000, 3600000000000));
    else if (IS("windows"))
        CHECK(!TAKT(sample_windows)(number[0] > 0));
    else if (IS("reading"))
        TAKT(sample_reading)(number[0], number[1], number[2]);
    else if (IS("await")) /* A phase, or none. */
        while (TAKT(sample_active)() != (number[0] > 0))
            usleep(1000);
    else if (IS("target"))
        CHECK(!((int (*)(const char *))dlsym(RTLD_DEFAULT, "takt_sample_kernel"))(step->text));
    else if (IS("attach"))
        printf("%d\n", ((int (*)(void))dlsym(RTLD_DEFAULT, "takt_gpu_attach"))());
    else if (IS("enable"))
        TAKT(enable)(number[0] > 0);
    else if (IS("reset"))
        TAKT(reset)();
    else if (IS("report"))
        CHECK(!TAKT(report_write)(step->text, &(takt_report_options){sizeof(takt_report_options),
                                                                     .format = TAKT_FORMAT_JSON}));
    else
        return false;
    return true;
}

static void fork_and_exit(void) {
    fflush(stdout);
    pid_t child = fork();
    if (!child) {
        TAKT(sample_start)("child");
        TAKT(sample_stop)();
        exit(0);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static bool world(const struct step *step) {
    if (IS("settle"))
        fake_settle();
    else if (IS("fatal"))
        fake_tool->fatal();
    else if (IS("utilise"))
        fake_utilise((unsigned)step->number[0], (unsigned)step->number[1]);
    else if (IS("until")) /* The fake has counted this many of something. */
        while (fake_counted(step->name) < (uint64_t)step->number[0])
            usleep(1000);
    else if (IS("sleep"))
        fake_sleep((int64_t)step->number[0] * 1000);
    else if (IS("step"))
        *stepped += (long)step->number[0];
    else if (IS("fork"))
        fork_and_exit();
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
