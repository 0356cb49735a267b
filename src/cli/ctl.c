/* takt ctl */
#include "cli/cli.h"

#include "base/quantity.h"
#include "base/system.h"
#include "base/text.h"
#include "reader/profile/profile.h"
#include "store/files/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 2000,
    STEP_MS = 5
};

struct audience {
    size_t running;
    size_t listening;
    size_t done;
};

/* Reads just the headers, which is all that an answer changes. */
static struct audience count_audience(const struct profile *profile, uint32_t serial) {
    struct audience audience = {0};
    FOR_EACH (source, profile->sources) {
        struct process_header header;
        int fd = identity_alive(&source->identity) ? open(source->file, O_RDONLY | O_CLOEXEC) : -1;
        bool whole = fd >= 0 && read(fd, &header, sizeof header) == sizeof header;
        int staged = whole ? stage_open(&header) : -1;
        if (staged >= 0) {
            whole = read(staged, &header, sizeof header) == sizeof header;
            close(staged);
        }
        if (whole && header.state == PROCESS_RUNNING) {
            audience.running++;
            audience.listening += header.sampling.listens != 0;
            audience.done += header.sampling.listens && header.sampling.request_done == serial;
        }
        if (fd >= 0)
            close(fd);
    }
    return audience;
}

static bool put(int fd, const void *bytes, size_t size, size_t offset) {
    return pwrite(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* Returns the request's serial number. */
static uint32_t send_request(struct arena *arena, const char *folder,
                             struct control_request request) {
    const char *path = arena_format(arena, "%s/" CONTROL_FILE, folder);
    struct stat status;
    if (lstat(path, &status) == 0 && status.st_uid != geteuid())
        arena_fail(arena, EPERM, "only the user who started the program may control it");
    int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
    uint32_t serial = 0;
    bool sent =
        fd >= 0 && flock(fd, LOCK_EX) == 0 && pread(fd, &serial, sizeof serial, 0) == sizeof serial;
    request.serial = serial | 1;
    serial = request.serial + 1;
    sent = sent && put(fd, &request.serial, sizeof serial, 0) &&
           put(fd, &request, sizeof request, 0) && put(fd, &serial, sizeof serial, 0);
    if (!sent)
        arena_fail(arena, errno, "cannot write to '%s': %s", arena_quote(arena, path),
                   error_text(errno));
    close(fd);
    return serial;
}

struct choices {
    const char *name;
};

static const struct option_row choices_table[] = {
    {"name", OPTION_TEXT, offsetof(struct choices, name), "NAME", "the name of the phase to start",
     .initial = "ctl"},
    {0},
};

static int ctl(struct arena *arena, char **words) {
    struct choices choices;
    const struct flag_section sections[] = {{"Options", choices_table, .target = &choices}, {0}};
    char **operands = flags_parse(arena, &ctl_command, sections, words, false);
    if (!operands)
        return 0;
    int verb = *operands ? choice_parse(*operands, "stop|start") : -1;
    if (verb < 0)
        arena_fail(arena, EINVAL,
                   "write 'takt ctl start [--name NAME] [PROFILE]' or 'takt ctl stop [PROFILE]'");
    struct control_request request = {.starts = (uint32_t)verb,
                                      .time_ns = clock_ns(CLOCK_REALTIME)};
    if (strlen(choices.name) >= sizeof request.name)
        arena_fail(arena, EINVAL, "--name takes at most %zu bytes", sizeof request.name - 1);
    text_copy(request.name, sizeof request.name, choices.name);

    const struct profile *profile = open_named(arena, profile_operand(arena, operands + 1), -1);
    struct audience audience = count_audience(profile, 0);
    if (!audience.listening)
        arena_fail(
            arena, ESRCH, "no process of '%s' %s", arena_quote(arena, profile->folder),
            audience.running
                ? "is listening: run the program with --sample phases, or with TAKT_SAMPLE=phases"
                : "is running on this machine");
    uint32_t serial = send_request(arena, profile->folder, request);
    for (int waited = 0; waited <= PATIENCE_MS; waited += STEP_MS) {
        audience = count_audience(profile, serial);
        if (audience.done == audience.listening)
            break;
        usleep(STEP_MS * 1000);
    }
    printf("%s in %zu of %zu processes%s\n", verb ? "started" : "stopped", audience.done,
           audience.listening,
           audience.done < audience.listening
               ? "; the others will follow when they next use the CPU"
               : "");
    return 0;
}

const struct command ctl_command = {"ctl", "start|stop [PROFILE]",
                                    "Start or stop a sampling phase in a running program", ctl};
