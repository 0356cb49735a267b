#include "cli/run/rendezvous.h"

#include "base/hash.h"
#include "base/os/launcher.h"
#include "base/system.h"
#include "cli/run/place.h"
#include "cli/run/rendezvous_files.h"
#include "store/files/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Begins the name of a folder that exists while one of the ranks is making the profile. */
#define CREATOR_PREFIX ".takt.founder-"

enum {
    CREATION_MS = 60000,  /* For another rank to make the profile. */
    ARRIVAL_MS = 3000,    /* From a rank's own start, for those that have not started. */
    OTHERS_END_MS = 2000, /* From a rank's failure, for the others to end too. */
    READING_MS = 5000,    /* For the launcher to read a last message. */
    REPORT_MS = 60000,    /* For the report of a rank that failed earlier. */
};

struct rendezvous {
    struct arena *arena;
    struct ranking ranking;
    struct launch launch;
    const char *profile;
    const char *folder; /* RENDEZVOUS_FOLDER in the profile. */
    int64_t began_ns;
};

/* Sleeps, for longer as the wait goes on. Returns false instead once the limit has passed. */
static bool wait_on(int64_t since_ns, int limit_ms) {
    int64_t waited_us = (clock_ns(CLOCK_MONOTONIC) - since_ns) / 1000;
    if (waited_us >= limit_ms * INT64_C(1000))
        return false;
    usleep((useconds_t)MIN(2000 + waited_us / 8, 500000));
    return true;
}

/* A launcher that ends a job may drop the output that it has not read yet. */
static void await_reading(void) {
    struct stat status;
    int unread = 0;
    int64_t since_ns = clock_ns(CLOCK_MONOTONIC);
    while (fstat(STDERR_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) &&
           ioctl(STDERR_FILENO, FIONREAD, &unread) == 0 && unread && wait_on(since_ns, READING_MS))
        continue;
}

static bool is_setting_up;

/* MPICH's launcher takes no notice of a rank that ends before MPI_Init, for which the others would
 * wait for ever. This is the request that MPI_Abort makes. */
static void abort_job(int status, void *unused) {
    (void)unused;
    const char *channel = getenv("PMI_FD");
    char link[32];
    char parent[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", getppid());
    if (is_setting_up && status && channel && readlink(link, parent, sizeof parent - 1) > 0 &&
        strcmp(basename(parent), "hydra_pmi_proxy") == 0) {
        await_reading();
        dprintf((int)strtol(channel, NULL, 10), "cmd=abort exitcode=%d\n", status);
    }
}

void rendezvous_setting_up(bool on) {
    is_setting_up = on && on_exit(abort_job, NULL) == 0;
}

struct rendezvous *rendezvous_find(struct arena *arena, struct run_header *run) {
    struct rendezvous *rendezvous = arena_alloc(arena, 1, sizeof *rendezvous);
    *rendezvous = (struct rendezvous){arena, launcher_ranking(), launcher_job(),
                                      .began_ns = clock_ns(CLOCK_MONOTONIC)};
    if (!rendezvous->launch.key)
        return NULL;
    /* Ranks that were spawned as `takt run` have a profile and a report of their own. */
    if (rendezvous->ranking.world)
        rendezvous->launch.key = hash_word(rendezvous->launch.key ^ rendezvous->ranking.world) | 1;
    run->owner = (struct identity){.boot = rendezvous->launch.key};
    return rendezvous;
}

static const char *path_of(const struct rendezvous *rendezvous, const char *name) {
    return arena_format(rendezvous->arena, "%s/%s", rendezvous->folder, name);
}

static const char *own_in(const struct rendezvous *rendezvous, const char *name) {
    return arena_format(rendezvous->arena, "%s/%s/%d", rendezvous->folder, name,
                        rendezvous->ranking.rank);
}

/* Makes a file that does not exist yet. Of several that try, one succeeds. */
static bool claim(const char *path) {
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return fd >= 0 && close(fd) == 0;
}

static bool is_this_jobs(const struct rendezvous *rendezvous, const struct run_header *run) {
    return folder_has_owner(rendezvous->profile, &run->owner, rendezvous->launch.daemon);
}

static bool has_been_there(const struct rendezvous *rendezvous) {
    return access(own_in(rendezvous, CAME), F_OK) == 0;
}

static void look_at(struct rendezvous *rendezvous, const char *profile) {
    rendezvous->profile = profile;
    rendezvous->folder = arena_format(rendezvous->arena, "%s/" RENDEZVOUS_FOLDER, profile);
}

static bool mark_arrival(const struct rendezvous *rendezvous) {
    /* A rank that leaves removes BUSY if it is empty. */
    while (!claim(own_in(rendezvous, BUSY)))
        if (errno != ENOENT || (mkdir(path_of(rendezvous, BUSY), 0777) != 0 && errno != EEXIST))
            return false;
    mkdir(path_of(rendezvous, CAME), 0777);
    return claim(own_in(rendezvous, CAME));
}

/* Fails if this rank has been in that profile before, as when a script runs takt twice. */
static bool try_join(struct rendezvous *rendezvous, const struct run_header *run) {
    if (!is_this_jobs(rendezvous, run) || has_been_there(rendezvous) || !mark_arrival(rendezvous))
        return false;
    folder_join(rendezvous->profile, &(struct presence){rendezvous->launch.daemon, .holds = true});
    return true;
}

/* Whether ranks of this job are at work on the profile, or may be. */
static bool is_in_use(const struct rendezvous *rendezvous, const struct run_header *run) {
    return is_this_jobs(rendezvous, run) && (count_files(path_of(rendezvous, BUSY), false) ||
                                             access(path_of(rendezvous, FINISHER), F_OK) == 0);
}

/* Whether the profile could be that of ranks of this job that this one cannot recognise. */
static bool may_be_own(const struct rendezvous *rendezvous, const struct run_header *run) {
    return !rendezvous->launch.is_known || rendezvous->ranking.world ||
           (rendezvous->launch.daemon && folder_has_owner(rendezvous->profile, &run->owner, 0) &&
            access(rendezvous->folder, F_OK) == 0 && !has_been_there(rendezvous));
}

static bool is_another_runs(const struct rendezvous *rendezvous, const struct run_header *run) {
    struct stat status;
    return stat(arena_format(rendezvous->arena, "%s/" RUN_FILE, rendezvous->profile), &status) ==
               0 &&
           (size_t)status.st_size >= sizeof *run && !is_this_jobs(rendezvous, run);
}

struct attempt {
    struct rendezvous *rendezvous;
    const struct run_header *run;
    bool force;
    int error; /* Of place_try. */
    bool created;
};

static void create_profile(struct arena *arena, void *data) {
    struct attempt *attempt = data;
    struct rendezvous *rendezvous = attempt->rendezvous;
    attempt->error = is_in_use(rendezvous, attempt->run)
                         ? -EBUSY
                         : place_try(arena, rendezvous->profile,
                                     attempt->force && !may_be_own(rendezvous, attempt->run),
                                     attempt->run, rendezvous->launch.daemon);
    attempt->created = !attempt->error;
    if (attempt->created && (mkdir(rendezvous->folder, 0777) != 0 || !mark_arrival(rendezvous)))
        place_refuse(arena, rendezvous->profile, -errno);
}

/* Joins the profile or starts it, or else leaves an error. */
static void enter(struct attempt *attempt) {
    struct rendezvous *rendezvous = attempt->rendezvous;
    const char *turn = arena_format(rendezvous->arena, "%s/" CREATOR_PREFIX "%016" PRIx64,
                                    rendezvous->profile, rendezvous->launch.key);
    /* A refusal takes no turn, which would stay behind when the launcher kills the other ranks. */
    if (folder_is_planted(rendezvous->profile) ||
        (!attempt->force && is_another_runs(rendezvous, attempt->run) && access(turn, F_OK) != 0)) {
        create_profile(rendezvous->arena, attempt);
        return;
    }
    for (int64_t since_ns = clock_ns(CLOCK_MONOTONIC); !try_join(rendezvous, attempt->run);) {
        mkdir(rendezvous->profile, 0777);
        bool has_turn = mkdir(turn, 0777) == 0;
        if (!has_turn && errno == EEXIST && wait_on(since_ns, CREATION_MS))
            continue;
        char message[ARENA_MESSAGE_SIZE];
        int failure =
            try_join(rendezvous, attempt->run) ? 0 : arena_run(create_profile, attempt, message);
        if (has_turn)
            rmdir(turn);
        if (failure)
            arena_fail(rendezvous->arena, -failure, "%s", message);
        return;
    }
}

static const char *candidate(const struct rendezvous *rendezvous, const char *wanted, int number) {
    if (wanted)
        return place_numbered(rendezvous->arena, wanted, number);
    return number == 1
               ? arena_format(rendezvous->arena, "%s.takt", rendezvous->launch.name)
               : arena_format(rendezvous->arena, "%s_%d.takt", rendezvous->launch.name, number);
}

const char *rendezvous_join(struct rendezvous *rendezvous, const char *wanted, bool force,
                            const struct run_header *run) {
    /* The run that made earlier ranks take another name may have ended since. */
    for (int number = 1;; number++) {
        look_at(rendezvous, candidate(rendezvous, wanted, number));
        if (access(rendezvous->profile, F_OK) != 0)
            break;
        if (try_join(rendezvous, run))
            return rendezvous->profile;
    }
    for (int number = 1;; number++) {
        look_at(rendezvous, candidate(rendezvous, wanted, number));
        bool is_wanted = wanted && number == 1;
        struct attempt attempt = {rendezvous, run, .force = is_wanted && force};
        enter(&attempt);
        if (attempt.created && wanted && !is_wanted)
            place_announce(rendezvous->arena, wanted, rendezvous->profile);
        if (!attempt.error)
            return rendezvous->profile;
        if (is_wanted && place_is_refusal(wanted, attempt.error, may_be_own(rendezvous, run)))
            place_refuse(rendezvous->arena, wanted, attempt.error);
    }
}

static bool is_idle(const struct rendezvous *rendezvous) {
    return rmdir(path_of(rendezvous, BUSY)) == 0 || errno == ENOENT;
}

/* A rank is busy before it counts as having come, so a full count and then no busy rank is final.
 */
static bool is_last(const struct rendezvous *rendezvous, int patience_ms, bool *all_came) {
    while (is_idle(rendezvous) && access(rendezvous->folder, F_OK) == 0) {
        *all_came = count_files(path_of(rendezvous, CAME), false) >= rendezvous->ranking.ranks;
        if (*all_came || !wait_on(rendezvous->began_ns, patience_ms))
            return is_idle(rendezvous);
    }
    return false;
}

static bool has_company(const struct rendezvous *rendezvous) {
    return count_files(path_of(rendezvous, CAME), false) < rendezvous->ranking.ranks ||
           count_files(path_of(rendezvous, BUSY), false) > 1;
}

/* A launcher kills the job once a rank exits with a failure. So the first rank that fails reports
 * before it exits, and those that fail after it wait for that. */
void rendezvous_leave(struct rendezvous *rendezvous, bool failed,
                      void (*conclude)(void *data, bool reports, bool last), void *data) {
    int64_t ended_ns = clock_ns(CLOCK_MONOTONIC);
    bool failed_first = failed && claim(path_of(rendezvous, REPORTER));
    while (failed_first && has_company(rendezvous) && wait_on(ended_ns, OTHERS_END_MS))
        continue;
    bool reports = failed_first && !has_company(rendezvous);
    if (failed_first && !reports)
        conclude(data, true, false);
    unlink(own_in(rendezvous, BUSY));
    while (failed && !failed_first && access(path_of(rendezvous, REPORTED), F_OK) != 0 &&
           access(rendezvous->folder, F_OK) == 0 && wait_on(ended_ns, REPORT_MS))
        continue;

    bool all_came = false;
    bool last = is_last(rendezvous, failed ? 0 : ARRIVAL_MS, &all_came) &&
                claim(path_of(rendezvous, FINISHER));
    reports |= last && claim(path_of(rendezvous, REPORTER));
    if (last || reports)
        conclude(data, reports, last);
    if (failed_first)
        await_reading();
    if (reports || failed_first)
        claim(path_of(rendezvous, REPORTED));
    if (last && all_came)
        rendezvous_clear(rendezvous->arena, rendezvous->profile);
    else if (last) /* The marks stay, for a rank that is late. */
        unlink(path_of(rendezvous, FINISHER));
}
