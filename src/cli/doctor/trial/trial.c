#include "cli/doctor/trial/trial.h"

#include "base/compiler.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef HAVE_NVTX
#include <nvtx3/nvToolsExt.h>
#endif
#ifdef HAVE_STARPU
#include <starpu.h>
#endif

enum {
    PATIENCE_S = 60
};

/* The first definition, which is the one that a linked program would call. */
static void *need(const char *name) {
    void *function = dlsym(RTLD_DEFAULT, name);
    if (!function)
        exit(TRIAL_FAILED);
    return function;
}

#define CALL(type, name, ...) ((type)need(name))(__VA_ARGS__)

static NOINLINE int trial_burn(void) {
    while (clock() < (clock_t)TRIAL_BURN_MS * (CLOCKS_PER_SEC / 1000))
        for (unsigned long turn = 0, mix = 1; turn < 500000; turn++)
            __asm__ volatile("" : "=r"(mix) : "0"(mix * mix + turn));
    return 0;
}

static int allocate(void) {
    void *volatile block = malloc(1);
    free(block);
    return 0;
}

static int use_gpu(void) {
    char text[1024] = "";
    int finding = CALL(int (*)(char *, size_t), "takt_cuda_probe", text, sizeof text);
    fputs(text, stdout);
    return finding;
}

static int use_mpi(void) {
    /* One rank, with no launcher and no network. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 1);
    setenv("OMPI_MCA_pml", "ob1", 1);
    setenv("OMPI_MCA_btl", "self", 1);
    setenv("UCX_TLS", "self", 1);
    bool works = CALL(int (*)(void *, void *), "MPI_Init", NULL, NULL) == 0 &&
                 CALL(int (*)(void), "MPI_Finalize", ) == 0;
    return works ? 0 : TRIAL_FAILED;
}

static void idle(void *unused) {
    (void)unused;
}

static int use_openmp(void) {
    CALL(void (*)(void (*)(void *), void *, unsigned, unsigned), "GOMP_parallel", idle, NULL, 2, 0);
    return 0;
}

/* Kokkos is headers and inline code, so this calls the tool as Kokkos would. */
static int use_kokkos(void) {
    const char *path = getenv("KOKKOS_TOOLS_LIBS");
    if (!path || !dlopen(path, RTLD_NOW | RTLD_GLOBAL))
        return TRIAL_FAILED;
    CALL(void (*)(const char *), "kokkosp_push_profile_region", "trial");
    CALL(void (*)(void), "kokkosp_pop_profile_region", );
    return 0;
}

static int use_nvtx(void) {
#ifdef HAVE_NVTX
    nvtxRangePushA("trial");
    nvtxRangePop();
#endif
    return 0;
}

#ifdef HAVE_STARPU
static void idle_task(void **buffers, void *argument) {
    (void)buffers;
    (void)argument;
}
#endif

static int use_starpu(void) {
#ifdef HAVE_STARPU
#define STARPU(name, ...) CALL(__typeof__(name) *, #name, __VA_ARGS__)
    static struct starpu_codelet codelet = {.cpu_funcs = {idle_task}, .name = "trial"};
    setenv("STARPU_NCPU", "1", 1);
    setenv("STARPU_NCUDA", "0", 1);
    setenv("STARPU_NOPENCL", "0", 1);
    if (STARPU(starpu_init, NULL) != 0)
        return TRIAL_FAILED;
    struct starpu_task *task = STARPU(starpu_task_create, );
    task->cl = &codelet;
    if (STARPU(starpu_task_submit, task) != 0 || STARPU(starpu_task_wait_for_all, ) != 0)
        return TRIAL_FAILED;
    STARPU(starpu_shutdown, );
#endif
    return 0;
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        int (*run)(void);
    } trials[] = {{"burn", trial_burn}, {"heap", allocate},     {"gpu", use_gpu},
                  {"mpi", use_mpi},     {"openmp", use_openmp}, {"kokkos", use_kokkos},
                  {"nvtx", use_nvtx},   {"starpu", use_starpu}};
    alarm(PATIENCE_S);
    if (count > 2 && !dlopen(words[2], RTLD_NOW | RTLD_GLOBAL)) {
        fputs(dlerror(), stdout);
        return TRIAL_NO_RUNTIME;
    }
    for (size_t i = 0; count > 1 && i < COUNT_OF(trials); i++)
        if (strcmp(words[1], trials[i].name) == 0)
            return trials[i].run();
    fputs("This is a part of 'takt doctor'.\n", stderr);
    return 2;
}
