#include "cuda/faults.h"

#include "base/text.h"

#include <stdio.h>

#define RESULT(name) CUPTI_ERROR_##name
#define NOT_SAMPLED "the GPU is not sampled: "
#define NO_DRIVER                                                                                  \
    "there is no working NVIDIA driver", "install one, or let the container see the GPU"

static const struct fault {
    CUptiResult result;
    const char *cause;
    const char *cure;
} faults[] = {
    {RESULT(OUT_OF_MEMORY), "there is too little memory for the samples",
     "make --gpu-sample-buffer smaller"},
    {RESULT(NOT_INITIALIZED), "CUPTI does not work with this driver",
     "update the driver, or give --cupti the library of a toolkit that is no newer than it"},
    {RESULT(HARDWARE_BUSY), "another tool holds the GPU's counters",
     "end the other profiler, or run 'dcgmi profile pause'"},
    {RESULT(NOT_SUPPORTED), "this GPU does not support it",
     "sampling needs compute capability 7.0 or later, and 7.5 from CUDA 13"},
    {RESULT(VIRTUALIZED_DEVICE_NOT_SUPPORTED), "this virtual GPU does not support it",
     "use a GPU that is passed through whole"},
    {RESULT(INSUFFICIENT_PRIVILEGES), "there is no permission to read the GPU's counters",
     "run as root or with CAP_PERFMON or CAP_SYS_ADMIN, or load the nvidia module with "
     "NVreg_RestrictProfilingToAdminUsers=0"},
    {RESULT(VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES),
     "there is no permission to read this virtual GPU's counters",
     "have profiling enabled for this machine on its host"},
    {RESULT(CONFIDENTIAL_COMPUTING_NOT_SUPPORTED), "the GPU is in confidential computing mode",
     "switch that mode off"},
    {RESULT(MIG_DEVICE_NOT_SUPPORTED), "the GPU is divided by MIG", "use an undivided GPU"},
    {RESULT(WSL_DEVICE_NOT_SUPPORTED), "CUPTI cannot do it under WSL", "run on Linux itself"},
    {FAULT_NO_REASONS, "CUPTI lists no stall reasons, so it is probably older than the driver",
     "give --cupti the library of a newer toolkit"},
    {FAULT_BAD_SETTING, "CUPTI refuses the value of --gpu-sample-period or --gpu-sample-buffer",
     "give another, or none"},
    {FAULT_TOO_OLD, "CUPTI is too old to sample kernels while it times them",
     "give --cupti the libcupti.so of CUDA 12.8 Update 1 or later"},
    {FAULT_NO_DRIVER, NO_DRIVER},
    {FAULT_PROGRAMS_OWN, "the program's own profiler uses CUPTI",
     "switch that off to see the GPU's work here"},
};

static void describe(const struct fault *fault, char problem[PROBLEM_SIZE]) {
    if (fault->result > RESULT(UNKNOWN))
        snprintf(problem, PROBLEM_SIZE, "%s; %s", fault->cause, fault->cure);
    else
        snprintf(problem, PROBLEM_SIZE, "%s (CUPTI error %d); %s", fault->cause, (int)fault->result,
                 fault->cure);
}

void fault_describe(CUptiResult result, char problem[PROBLEM_SIZE]) {
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        if (faults[i].result == result) {
            describe(&faults[i], problem);
            return;
        }
    const char *name = NULL;
    if (library_abandoned() || cupti.GetResultString(result, &name) != CUPTI_SUCCESS)
        name = NULL;
    describe(
        &(struct fault){result, name ? name : "CUPTI has failed",
                        "check that the driver is as new as CUPTI, or choose one with --cupti"},
        problem);
}

void fault_describe_subscription(CUptiResult result, const char *holder,
                                 char problem[PROBLEM_SIZE]) {
    char shown[96];
    char cause[160];
    snprintf(cause, sizeof cause, "another tool%s%s%s holds CUPTI", *holder ? ", " : "",
             text_escape(holder, shown, sizeof shown), *holder ? "," : "");
    if (result == RESULT(MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED))
        describe(&(struct fault){result, cause,
                                 "run without it (Nsight, cuda-gdb or a framework's profiler), or "
                                 "give takt --gpu=0"},
                 problem);
    else if (result == RESULT(UNKNOWN))
        describe(&(struct fault){result, NO_DRIVER}, problem);
    else
        fault_describe(result, problem);
}

void fault_report(const char *outcome, CUptiResult result) {
    static bool reported[FAULT_PROGRAMS_OWN + 1];
    if (!first_time(&reported[MIN((size_t)result, COUNT_OF(reported) - 1)]))
        return;
    char problem[PROBLEM_SIZE];
    fault_describe(result, problem);
    takt_adapter_warn("%s%s", outcome, problem);
}

void fault_report_sampling(CUptiResult result) {
    static bool reported;
    if (result != RESULT(UNKNOWN))
        fault_report(NOT_SAMPLED, result);
    else if (first_time(&reported))
        takt_adapter_warn(NOT_SAMPLED GPU_IS_SHARED " (CUPTI error 999); give each rank a GPU of "
                                                    "its own, or sample one rank at a time");
}
