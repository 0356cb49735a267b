#include "recorder/process/join.h"

#include "base/digits.h"
#include "base/os/launcher.h"
#include "base/os/private_fds.h"
#include "base/text.h"
#include "recorder/process/state.h"
#include "recorder/process/warn.h"
#include "store/files/folder.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* "STAMP:PID" from the process that a launcher started, and "STAMP:0" from a launcher. Those that
 * inherit it and have the same launcher_stamp are that rank's children or that launcher's. A
 * spawned rank adds a colon and the time. */
#define RANK_VARIABLE "TAKT_JOIN_RANK"

enum {
    ARRIVAL_MS = 3000
};

static int64_t awaits_until_ns; /* Or 0. */
static bool is_rank;
static bool is_first;

void join_announce(const char *variable, const char *value) {
    size_t count = 0;
    while (environ[count])
        count++;
    size_t length = strlen(variable) + 1;
    char **list = pages_get((count + 2) * sizeof *list + length + strlen(value) + 1);
    if (!list)
        return;
    char *entry = (char *)(list + count + 2);
    stpcpy(stpcpy(stpcpy(entry, variable), "="), value);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], entry, length) != 0)
            list[kept++] = environ[i];
    list[kept] = entry;
    PUBLISH(environ, list);
}

/* Returns false for a launcher or a helper of one. */
static bool take_part(const char *joined) {
    char mark[48];
    size_t length = (size_t)(stpcpy(digits_put_hex(mark, launcher_stamp()), ":") - mark);
    const char *given = secure_getenv(RANK_VARIABLE);
    long above =
        given && strncmp(given, mark, length) == 0 ? (long)digits_read(given + length) : -1;
    enum launcher_kind kind = launcher_kind();
    is_rank = !kind && recorder.ranks && (above < 0 || above == recorder.first_pid);
    char *end = digits_put(mark + length, is_rank ? (uint32_t)recorder.first_pid : 0);
    if (recorder.world) {
        const char *began = above > 0 ? strchr(given + length, ':') : NULL;
        uint32_t time =
            (uint32_t)(began ? digits_read(began + 1) : (uint64_t)clock_ns(CLOCK_MONOTONIC));
        digits_put(stpcpy(end, ":"), time);
        recorder.spawn = (uint64_t)time << 32 | (uint32_t)(above > 0 ? above : recorder.first_pid);
    }
    if (is_rank || kind == LAUNCHER_KNOWN)
        join_announce(RANK_VARIABLE, mark);
    if (kind == LAUNCHER_KNOWN && joined && launcher_is_launching())
        folder_note(joined, &(struct run_note){.kind = NOTE_LAUNCHER});
    return !kind && above != 0;
}

struct claim {
    const struct run_header *run;
    uint64_t daemon;
};

/* A mapping keeps the run file's lock for as long as this program runs, and is no descriptor.
 * Returns as folder_claim does. */
static int claim_folder(void *data) {
    const struct run_header *run = ((struct claim *)data)->run;
    uint64_t daemon = ((struct claim *)data)->daemon;
    struct presence presence = {daemon, .holds = daemon != 0, .fd = -1};
    int number = folder_claim(recorder.folder, run, &presence);
    if (presence.fd >= 0) {
        pages_not_inherited(pages_map(1, PROT_NONE, MAP_PRIVATE, presence.fd, 0), 1);
        close(presence.fd);
    }
    if (number > 0 && daemon)
        awaits_until_ns = clock_ns(CLOCK_MONOTONIC) + ARRIVAL_MS * INT64_C(1000000);
    return number;
}

/* Ranks on other nodes can join only while the run is held. So if the first rank ends at once, it
 * stays until each has added itself and its file to the list. This runs after takt has noted the
 * exit. */
__attribute__((destructor(101))) static void await_others(void) {
    if (!awaits_until_ns || getpid() != recorder.first_pid)
        return;
    int saved_errno = errno;
    char path[PATH_MAX];
    struct stat status;
    while (folder_path(path, recorder.folder, RUN_FILE) == 0 && stat(path, &status) == 0 &&
           (uint64_t)status.st_size <
               sizeof(struct run_header) + (uint64_t)recorder.ranks * 2 * MEMBER_SIZE &&
           clock_ns(CLOCK_MONOTONIC) < awaits_until_ns)
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 10000000}, NULL);
    errno = saved_errno;
}

static void start_run(const char *output, struct identity *self) {
    struct launch launch = launcher_job();
    struct run_header run = {.start = file_start_of(RUN_MAGIC, sizeof run),
                             .owner.boot = launch.key};
    bool speaks = !run.owner.boot || recorder.rank == 0;
    if (speaks)
        say_settings_warnings();
    if (!run.owner.boot) {
        identity_of(recorder.first_pid, self);
        run.owner = identity_outermost_with(*self, "TAKT_OUTPUT", output);
    }
    int error = folder_absolute(recorder.folder, output);
    int number =
        error ? error : with_private_fds(claim_folder, &(struct claim){&run, launch.daemon});
    error = MIN(number, 0);
    char shown[2][256];
    text_escape(output, shown[0], sizeof shown[0]);
    if (error) {
        *recorder.folder = 0;
        if (speaks)
            say("cannot write a profile to '%s': %s", shown[0], error_text(-error));
        return;
    }
    if (number > 1)
        say("'%s' %s, so this run is recorded in '%s'", shown[0],
            folder_is_planted(output) ? "belongs to another user" : "holds an earlier profile",
            text_escape(recorder.folder, shown[1], sizeof shown[1]));
    char value[PATH_MAX + 32];
    settings_describe_run(value, sizeof value, false, output, recorder.folder);
    join_announce(RUN_VARIABLE, value);
    is_first = true;
}

void join_run(struct identity *self) {
    struct ranking ranking = launcher_ranking();
    recorder.rank = ranking.rank;
    recorder.ranks = ranking.ranks;
    recorder.world = ranking.world;
    const char *output = recorder.settings.output;
    const char *joined = output ? settings_joined_run(output, &recorder.supervised) : NULL;
    if (!output) {
        say_settings_warnings();
    } else if (!take_part(joined)) {
        recorder.settings = (struct settings){0};
        options_set_defaults(settings_table, &recorder.settings);
        recorder.settings.sample = SAMPLE_OFF;
    } else if (joined) {
        text_copy(recorder.folder, MIN(sizeof recorder.folder, strlen(joined) + 1), joined);
    } else {
        start_run(output, self);
    }
}

bool join_is_rank(void) {
    return is_rank;
}

bool join_is_first(void) {
    return is_first;
}
