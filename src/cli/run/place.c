#include "cli/run/place.h"

#include "base/os/launcher.h"
#include "base/quantity.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/run/rendezvous_files.h"
#include "store/events.h"
#include "store/files/folder.h"
#include "store/files/pack.h"
#include "store/files/stage.h"
#include "store/samples.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    TURN_MS = 10000
};

struct contents {
    size_t ours;
    size_t others;
};

/* A file of the whole run, or HOST-PID-IMAGE with one of takt's suffixes. */
static bool is_ours(const char *name) {
    if (patterns_match(RUN_FILE "," SYMBOLS_FILE "," CONTROL_FILE "," RENDEZVOUS_FOLDER
                                "," PAGE_FILE ",?*" PACK_SUFFIX,
                       name))
        return true;
    int host = pack_host_length(name);
    int length = 0;
    if (host >= 0)
        (void)sscanf(name + host, "-%*[0-9]-%*[0-9]%n", &length);
    return length && choice_parse(name + host + length,
                                  PROCESS_SUFFIX "|" PROCESS_SUFFIX DRAFT_SUFFIX "|" WATCH_SUFFIX
                                                 "|" WATCH_SUFFIX DRAFT_SUFFIX "|" TRACE_SUFFIX
                                                 "|" TRACE_SUFFIX COMPRESSED_SUFFIX) >= 0;
}

static struct contents look_inside(const char *path, bool clear) {
    struct contents contents = {0};
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        bool ours = is_ours(entry->d_name);
        contents.ours += ours;
        contents.others += !ours && *entry->d_name != '.';
        if (ours && clear)
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    if (folder)
        closedir(folder);
    return contents;
}

void place_clear_files(const char *folder) {
    look_inside(folder, true);
}

void place_clear(struct arena *arena, const char *folder) {
    rendezvous_clear(arena, folder);
    place_clear_files(folder);
}

static const char *new_name(struct arena *arena, const char *program, int attempt) {
    const char *slash = strrchr(program, '/');
    char stem[48];
    text_copy(stem, sizeof stem, slash ? slash + 1 : program);
    for (char *c = stem; *c; c++)
        if (!isalnum((unsigned char)*c) && (c == stem || !strchr("-+.", *c)))
            *c = '_';
    char when[32] = "";
    time_t now = time(NULL);
    struct tm local;
    if (localtime_r(&now, &local))
        strftime(when, sizeof when, "%Y%m%d-%H%M%S", &local);
    return attempt > 1 ? arena_format(arena, "%s-%s_%d.takt", stem, when, attempt)
                       : arena_format(arena, "%s-%s.takt", stem, when);
}

/* Keeps two runs from replacing a profile at once. Returns a descriptor to close, or -1. */
static int take_turn(const char *path) {
    mkdir(path, 0777);
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int waited = 0;
         fd >= 0 && waited < TURN_MS && flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         waited++)
        usleep(1000);
    return fd;
}

static int create(struct arena *arena, const char *path, bool force, const struct run_header *run,
                  uint64_t daemon) {
    struct contents contents = look_inside(path, false);
    if (contents.others && !contents.ours)
        return -ENOTEMPTY;
    if (contents.ours && folder_is_held(path))
        return -EBUSY;
    if (contents.ours && !force)
        return -EEXIST;
    if (contents.ours)
        place_clear(arena, path);
    int error = folder_create(path, run, &(struct presence){daemon, .holds = true});
    return error == -EEXIST ? -EBUSY : error; /* A run on another node was quicker. */
}

int place_try(struct arena *arena, const char *path, bool force, const struct run_header *run,
              uint64_t daemon) {
    if (folder_is_planted(path))
        return -EEXIST;
    int turn = take_turn(path);
    int error = create(arena, path, force, run, daemon);
    if (turn >= 0)
        close(turn);
    if (error && error != -EBUSY && error != -EEXIST && error != -ENOTEMPTY)
        place_refuse(arena, path, error);
    return error;
}

void place_refuse(struct arena *arena, const char *path, int error) {
    const char *shown = arena_quote(arena, path);
    if (folder_is_planted(path))
        arena_fail(arena, EEXIST, "'%s' belongs to another user: choose another -o", shown);
    if (error == -ENOTEMPTY)
        arena_fail(arena, ENOTEMPTY,
                   "'%s' is not a profile, and has other files in it: choose a new folder", shown);
    if (error == -EEXIST)
        arena_fail(
            arena, EEXIST,
            "'%s' exists and holds a profile: add --force to replace it, or choose another -o",
            shown);
    arena_fail(arena, -error, "cannot write a profile to '%s': %s", shown, error_text(-error));
}

bool place_is_refusal(const char *path, int error, bool may_be_own) {
    return error == -ENOTEMPTY || (error == -EEXIST && (!may_be_own || folder_is_planted(path)));
}

const char *place_numbered(struct arena *arena, const char *wanted, int number) {
    char path[PATH_MAX];
    int error = folder_numbered(path, wanted, number);
    if (error)
        place_refuse(arena, wanted, error);
    return arena_format(arena, "%s", path);
}

void place_announce(struct arena *arena, const char *wanted, const char *path) {
    fprintf(stderr,
            "takt: '%s' is taken by a run that is not known to be this job's, so this is recorded "
            "in '%s'\n",
            arena_quote(arena, wanted), arena_quote(arena, path));
}

const char *place_create(struct arena *arena, const char *wanted, const char *program, bool force,
                         const struct run_header *run) {
    bool is_rank = launcher_job().is_rank;
    for (int number = 1;; number++) {
        const char *path =
            wanted ? place_numbered(arena, wanted, number) : new_name(arena, program, number);
        bool is_wanted = wanted && number == 1;
        int error = place_try(arena, path, is_wanted && force && !is_rank, run, 0);
        if (!error && wanted && !is_wanted)
            place_announce(arena, wanted, path);
        if (!error)
            return path;
        if (is_wanted && place_is_refusal(path, error, is_rank || launcher_is_suspected()))
            place_refuse(arena, path, error);
    }
}
