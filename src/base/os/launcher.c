#include "base/os/launcher.h"

#include "base/compiler.h"
#include "base/digits.h"
#include "base/hash.h"
#include "base/os/identity.h"
#include "base/os/proc.h"
#include "base/quantity.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

/* A launcher that runs inside Slurm or Flux leaves their variables in place, so the first row
 * counts. */
static const struct scheme {
    const char *rank;
    const char *ranks;
    const char *spawned; /* Set for the ranks of MPI_Comm_spawn. */
    const char *here;    /* How many of the ranks are on this node. */
} schemes[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_PARENT_PORT",
     "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {.rank = "PMIX_RANK"},
    {"PMI_RANK", "PMI_SIZE", "PMI_SPAWNED", "MPI_LOCALNRANKS"},
    {.rank = "PMI_ID"},
    {.rank = "FLUX_TASK_RANK", .ranks = "FLUX_JOB_SIZE"},
    {.rank = "SLURM_PROCID"},
};

static const struct scheme *const open_mpi = &schemes[0];
static const struct scheme *const pmix = &schemes[1];
static const struct scheme *const flux = &schemes[4];
static const struct scheme *const slurm = &schemes[5];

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

static int32_t slurm_ranks(void) {
    return number_in(secure_getenv("SLURM_STEP_NUM_TASKS") ? "SLURM_STEP_NUM_TASKS"
                                                           : "SLURM_NTASKS");
}

/* Whether Flux or Slurm started this rank, and not a launcher that runs inside one of their tasks.
 */
static bool is_task(const struct scheme *scheme, const struct scheme *manager, int32_t ranks) {
    bool is_own = scheme == open_mpi || (scheme < flux && secure_getenv("MPI_LOCALNRANKS"));
    int32_t told = number_in(scheme->ranks);
    return !is_own && number_in(manager->rank) == number_in(scheme->rank) &&
           (told < 0 || told == ranks);
}

static bool is_flux_task(const struct scheme *scheme) {
    return is_task(scheme, flux, number_in(flux->ranks));
}

static bool is_slurm_task(const struct scheme *scheme) {
    return !is_flux_task(scheme) && in_slurm_step() && is_task(scheme, slurm, slurm_ranks());
}

static uint64_t mix_variable(uint64_t hash, const char *variable) {
    return mix(hash, secure_getenv(variable));
}

struct ranking launcher_ranking(void) {
    const struct scheme *scheme = find_scheme();
    if (!scheme)
        return (struct ranking){.rank = -1};
    int32_t rank = number_in(scheme->rank);
    int32_t ranks = number_in(scheme->ranks);
    if (ranks < 0 && is_flux_task(scheme))
        ranks = number_in(flux->ranks);
    else if (ranks < 0 && is_slurm_task(scheme))
        ranks = slurm_ranks();
    struct ranking ranking = {rank, .ranks = ranks > rank ? (uint32_t)ranks : 0};
    const char *spawned = ranking.ranks && scheme->spawned ? secure_getenv(scheme->spawned) : NULL;
    if (spawned && *spawned && strcmp(spawned, "0") != 0)
        ranking.world = mix_variable(mix_variable(hash_word(ranking.ranks) | 1, "PMIX_NAMESPACE"),
                                     "HYDRA_BSTRAP_PGID");
    return ranking;
}

/* The launcher's processes above this one. */
struct ancestry {
    uint64_t daemon; /* The launcher itself if it is on this node, or else its helper here, or 0. */
    uint64_t address; /* At which MPICH's launcher listens, or 0. */
};

static const char *program_name(const char *link, char path[PATH_MAX]) {
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[MAX(length, 0)] = 0;
    return basename(path);
}

static bool read_address(char *word, void *address) {
    uint64_t *found = address;
    if (*found) {
        *found = mix(0, word);
        return true;
    }
    *found = strcmp(word, "--control-port") == 0;
    return false;
}

static struct ancestry read_ancestry(void) {
    struct ancestry ancestry = {0};
    struct identity above = {.parent_pid = getppid()};
    while (above.parent_pid > 0 && identity_of(above.parent_pid, &above)) {
        char link[32];
        char path[PATH_MAX];
        snprintf(link, sizeof link, "/proc/%d/exe", above.pid);
        const char *name = program_name(link, path);
        bool is_launcher = choice_parse(name, "mpiexec.hydra|prterun|prte") >= 0;
        bool is_helper = choice_parse(name, "hydra_pmi_proxy|prted") >= 0;
        if (is_helper && ancestry.daemon) /* Of an outer job, or of a tree of helpers. */
            break;
        if (is_helper) {
            snprintf(link, sizeof link, "/proc/%d/cmdline", above.pid);
            scan_file(link, 0, read_address, &ancestry.address);
        }
        if (is_helper || is_launcher)
            ancestry.daemon =
                hash_word(hash_word(above.boot ^ above.started) ^ (uint32_t)above.pid) | 1;
        if (is_launcher)
            break;
    }
    return ancestry;
}

static uint64_t slurm_job(char name[JOB_NAME_SIZE]) {
    snprintf(name, JOB_NAME_SIZE, "slurm-%lu.%d", strtoul(secure_getenv("SLURM_JOB_ID"), NULL, 10),
             number_in("SLURM_STEP_ID"));
    return mix_variable(mix_variable(mix(0, name), "SLURM_RESTART_COUNT"), "SLURM_CLUSTER_NAME");
}

/* An id is unique within one instance of Flux, and instances are nested or run under Slurm. */
static uint64_t flux_job(void) {
    uint64_t key = mix_variable(0, "FLUX_JOB_ID");
    return key ? mix_variable(mix_variable(key, "FLUX_JOB_ID_PATH"), "SLURM_JOB_ID") : 0;
}

/* MPICH's launcher names a job only by its port, and Open MPI 5's by its process id. Both recur. */
static void name_by_launcher(struct launch *launch, const struct scheme *scheme, uint32_t ranks) {
    struct ancestry ancestry = read_ancestry();
    const char *named = secure_getenv(scheme <= pmix ? "PMIX_NAMESPACE" : "PMI_JOBID");
    const char *unique =
        scheme <= pmix || ancestry.address ? NULL : secure_getenv("I_MPI_HYDRA_UUID");
    bool all_here = number_in(scheme->here) == (int32_t)ranks;
    launch->key = mix(mix(ancestry.address, named), unique);
    launch->is_known = launch->key || (ancestry.daemon && all_here);
    if (unique)
        return;
    if (launch->key && !all_here)
        launch->daemon = ancestry.daemon;
    else if (ancestry.daemon)
        launch->key = hash_word(launch->key ^ ancestry.daemon) | 1;
}

/* Open MPI 4 has a random key for each job, which a user may have fixed. The upper 16 bits of its
 * namespace stand for the launcher, and the lower for the world. */
static uint64_t open_mpi_job(void) {
    const char *random = secure_getenv("OMPI_MCA_orte_precondition_transports");
    const char *space = secure_getenv("PMIX_NAMESPACE");
    return random && space ? mix(hash_word(digits_read(space) >> 16), random) : 0;
}

struct launch launcher_job(void) {
    struct ranking ranking = launcher_ranking();
    const struct scheme *scheme = find_scheme();
    struct launch launch = {.is_rank = ranking.ranks ? ranking.ranks > 1 || ranking.world
                                                     : scheme && scheme != slurm};
    if (!launch.is_rank || !ranking.ranks)
        return launch;
    if (is_flux_task(scheme))
        launch.key = flux_job();
    else if (is_slurm_task(scheme))
        launch.key = slurm_job(launch.name);
    else if (scheme == open_mpi)
        launch.key = open_mpi_job();
    launch.is_known = launch.key;
    if (!launch.key && scheme < flux)
        name_by_launcher(&launch, scheme, ranking.ranks);
    /* Flux, started by one of those launchers, leaves its variables in place in turn. */
    if (launch.key && !is_flux_task(scheme) && number_in(flux->ranks) == (int32_t)ranking.ranks)
        launch.key = mix_variable(launch.key, "FLUX_JOB_ID");
    if (!*launch.name)
        snprintf(launch.name, sizeof launch.name, "job-%08" PRIx64, launch.key >> 32);
    return launch;
}

bool launcher_is_suspected(void) {
    for (char **entry = launcher_ranking().ranks ? NULL : environ; entry && *entry; entry++)
        if (patterns_match("RANK=?*,*_RANK=?*,*_RANKID=?*,ALPS_APP_PE=?*", *entry) &&
            !patterns_match("TAKT_*", *entry))
            return true;
    return false;
}

uint64_t launcher_stamp(void) {
    static const char *const jobs[] = {"PMIX_NAMESPACE", "SLURM_STEP_ID", "FLUX_JOB_ID"};
    uint64_t stamp = 0;
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        stamp = mix_variable(stamp, jobs[i]);
    for (size_t i = 0; i < COUNT_OF(schemes); i++)
        stamp = mix_variable(hash_word(stamp + i), schemes[i].rank);
    return stamp;
}

bool launcher_is_intel_script(const char *path) {
    char beside[PATH_MAX];
    const char *name = basename(path);
    if (strcmp(name, "mpirun") != 0 || strlen(path) + 32 > sizeof beside)
        return false;
    stpcpy(mempcpy(beside, path, (size_t)(name - path)), "hydra_bstrap_proxy");
    return access(beside, X_OK) == 0;
}

static enum launcher_kind kind_of(const char *name, const char *script) {
    if (choice_parse(name, "orterun|orted|prterun|prte|prted|mpiexec.hydra|hydra_pmi_proxy|"
                           "hydra_bstrap_proxy|srun") >= 0 ||
        (script && launcher_is_intel_script(script)))
        return LAUNCHER_KNOWN;
    /* Between a launcher and a rank, takt's own command is part of the launching. */
    bool starts_rank = strcmp(name, "takt") == 0 && launcher_ranking().ranks;
    return starts_rank || choice_parse(name, "mpirun|mpiexec") >= 0 ? LAUNCHER_OTHER
                                                                    : LAUNCHER_NONE;
}

/* Apart, so that other processes are spared a page of stack. */
static NOINLINE enum launcher_kind kind_by_file(const char *started) {
    char path[PATH_MAX];
    return kind_of(program_name("/proc/self/exe", path), started);
}

enum launcher_kind launcher_kind(void) {
    char first;
    const char *started = (const char *)getauxval(AT_EXECFN);
    /* The first look into /proc costs a short process 2% of its time, and only a link needs it. */
    if (started && !kind_of(basename(started), started) && readlink(started, &first, 1) < 0 &&
        errno == EINVAL)
        return LAUNCHER_NONE;
    return kind_by_file(started);
}

static bool asks_about_itself(char *word, void *words) {
    return (*(int *)words)++ == 1 &&
           choice_parse(word + strspn(word, "-"), "V|version|h|help|usage|info") >= 0;
}

bool launcher_is_launching(void) {
    char path[PATH_MAX];
    int words = 0;
    return choice_parse(program_name("/proc/self/exe", path),
                        "orterun|prterun|mpiexec.hydra|srun") >= 0 &&
           !scan_file("/proc/self/cmdline", 0, asks_about_itself, &words) && words > 1;
}
