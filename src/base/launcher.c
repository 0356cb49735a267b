#include "base/launcher.h"

#include "base/hash.h"
#include "base/identity.h"
#include "base/quantity.h"
#include "base/system.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A launcher that runs inside Slurm leaves Slurm's variables in place, so the first row counts. */
static const struct scheme {
    const char *rank;
    const char *ranks;
    const char *job[2];
} schemes[] = {
    /* Open MPI 4 has just 16 bits in its namespace, but also a random key for each job. */
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}},
    {"PMIX_RANK", .job = {"PMIX_NAMESPACE"}},
    {"PMI_RANK", "PMI_SIZE", {"PMI_JOBID"}},
    {.rank = "PMI_ID"},
    {.rank = "SLURM_PROCID"},
};

/* Returns -1 unless the variable holds a whole number that fits. */
static int32_t number_in(const char *variable) {
    const char *text = variable ? secure_getenv(variable) : NULL;
    char *end = NULL;
    long number = text ? strtol(text, &end, 10) : -1;
    return number >= 0 && number < INT32_MAX && end != text && !*end ? (int32_t)number : -1;
}

static uint64_t mix(uint64_t hash, const char *text) {
    return text ? hash_word(hash ^ hash_text(text, strlen(text))) | 1 : hash;
}

static const struct scheme *find_scheme(void) {
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        if (number_in(schemes[i].rank) >= 0)
            return &schemes[i];
    return NULL;
}

/* A batch script and the shell of `srun --pty` have a task's variables too. The steps that Slurm
 * makes for itself have numbers near 2^32. */
static bool in_slurm_step(void) {
    return number_in("SLURM_STEP_ID") >= 0 && secure_getenv("SLURM_JOB_ID") &&
           !(secure_getenv("SLURM_PTY_PORT") && isatty(STDIN_FILENO));
}

static bool is_slurm_task(const struct scheme *scheme) {
    bool is_own = scheme == schemes || secure_getenv("MPI_LOCALNRANKS");
    return !is_own && in_slurm_step() && number_in("SLURM_PROCID") == number_in(scheme->rank);
}

struct ranking launcher_ranking(void) {
    const struct scheme *scheme = find_scheme();
    if (!scheme)
        return (struct ranking){-1, 0};
    int32_t rank = number_in(scheme->rank);
    int32_t ranks = number_in(scheme->ranks);
    if (ranks < 0 && is_slurm_task(scheme))
        ranks = number_in(secure_getenv("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS"
                                                                : "SLURM_NTASKS");
    return (struct ranking){rank, ranks > rank ? (uint32_t)ranks : 0};
}

struct proxy {
    bool wanted;
    uint64_t job;
};

static bool read_proxy_word(char *word, void *data) {
    struct proxy *proxy = data;
    if (proxy->wanted)
        proxy->job = mix(proxy->job, word);
    proxy->wanted =
        strcmp(word, "--control-port") == 0 || (proxy->job && strcmp(word, "--pgid") == 0);
    return false;
}

/* MPICH's launcher names the job in no variable, but gives its address to each node's proxy. A
 * later job may have that address too, so ranks that all have the same proxy go by that as well. */
static uint64_t hydra_job(uint32_t ranks) {
    struct proxy proxy = {0};
    struct identity above = {.parent_pid = getppid()};
    while (!proxy.job && above.parent_pid > 0 && identity_of(above.parent_pid, &above)) {
        char path[32];
        snprintf(path, sizeof path, "/proc/%d/cmdline", above.pid);
        scan_file(path, 0, read_proxy_word, &proxy);
    }
    if (!proxy.job || number_in("MPI_LOCALNRANKS") != (int32_t)ranks)
        return proxy.job;
    return hash_word(hash_word(proxy.job ^ above.started) ^ (uint32_t)above.pid) | 1;
}

static uint64_t slurm_job(char name[JOB_NAME_SIZE]) {
    snprintf(name, JOB_NAME_SIZE, "slurm-%lu.%d", strtoul(secure_getenv("SLURM_JOB_ID"), NULL, 10),
             number_in("SLURM_STEP_ID"));
    return mix(mix(mix(0, name), secure_getenv("SLURM_RESTART_COUNT")),
               secure_getenv("SLURM_CLUSTER_NAME"));
}

uint64_t launcher_job(char name[JOB_NAME_SIZE]) {
    uint32_t ranks = launcher_ranking().ranks;
    if (ranks < 2)
        return 0;
    const struct scheme *scheme = find_scheme();
    if (is_slurm_task(scheme))
        return slurm_job(name);
    uint64_t job = 0;
    for (size_t i = 0; i < COUNT_OF(scheme->job) && scheme->job[i]; i++)
        job = mix(job, secure_getenv(scheme->job[i]));
    if (!job)
        job = hydra_job(ranks);
    if (!job && in_slurm_step())
        return slurm_job(name);
    snprintf(name, JOB_NAME_SIZE, "job-%08" PRIx64, job >> 32);
    return job;
}

uint64_t launcher_stamp(void) {
    uint64_t stamp = mix(mix(0, secure_getenv("PMIX_NAMESPACE")), secure_getenv("SLURM_STEP_ID"));
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        stamp = mix(hash_word(stamp + i), secure_getenv(schemes[i].rank));
    return stamp;
}

enum launcher_kind launcher_kind(void) {
    char path[PATH_MAX];
    ssize_t length = readlink("/proc/self/exe", path, sizeof path - 1);
    path[MAX(length, 0)] = 0;
    const char *name = basename(path);
    if (choice_parse(name, "orterun|orted|prterun|prte|prted|mpiexec.hydra|hydra_pmi_proxy|srun") >=
        0)
        return LAUNCHER_KNOWN;
    /* Between a launcher and a rank, takt's own command is part of the launching. */
    bool starts_rank = strcmp(name, "takt") == 0 && launcher_ranking().ranks;
    return starts_rank || choice_parse(name, "mpirun|mpiexec") >= 0 ? LAUNCHER_OTHER
                                                                    : LAUNCHER_NONE;
}
