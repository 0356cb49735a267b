/* The profile that a command is about: finding it, and passing on its warnings. */
#include "cli/cli.h"

#include "cli/scratch.h"
#include "reader/profile/profile.h"
#include "reader/timeline/stream.h"
#include "reader/topics/list.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *newest_profile(struct arena *arena) {
    char newest[NAME_MAX + 1] = "";
    struct timespec newest_time = {0};
    DIR *folder = opendir(".");
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char path[NAME_MAX + sizeof "/" RUN_FILE];
        snprintf(path, sizeof path, "%s/" RUN_FILE, entry->d_name);
        struct stat status;
        if (strcmp(entry->d_name, "..") == 0 || stat(path, &status) != 0)
            continue;
        int order = status.st_mtim.tv_sec != newest_time.tv_sec
                        ? COMPARE(status.st_mtim.tv_sec, newest_time.tv_sec)
                        : COMPARE(status.st_mtim.tv_nsec, newest_time.tv_nsec);
        if (order > 0 || (order == 0 && strverscmp(entry->d_name, newest) > 0)) {
            newest_time = status.st_mtim;
            snprintf(newest, sizeof newest, "%s", entry->d_name);
        }
    }
    if (folder)
        closedir(folder);
    if (!*newest)
        arena_fail(arena, ENOENT,
                   "there is no profile in this folder: name one, or record one with 'takt run -- "
                   "COMMAND'");
    return arena_copy(arena, newest, strlen(newest));
}

const char *profile_operand(struct arena *arena, char **operands) {
    if (operands[0] && operands[1])
        arena_fail(arena, EINVAL, "expected one profile, but '%s' follows '%s'",
                   arena_quote(arena, operands[1]), arena_quote(arena, operands[0]));
    return operands[0] ? operands[0] : newest_profile(arena);
}

static struct opened *decode(struct arena *arena, struct opened *file) {
    struct output *scratch = scratch_open(arena);
    stream_decode(arena, file, scratch);
    return scratch_read(arena, scratch);
}

struct profile *open_named(struct arena *arena, const char *path, int64_t rank) {
    return profile_open(arena, path, rank, decode);
}

struct reading {
    const char *path;
    struct query query;
    void (*use)(const struct report *report, void *data);
    void *data;
};

static void read_report(struct arena *arena, void *data) {
    const struct reading *reading = data;
    reading->use(report_build(all_topics, open_named(arena, reading->path, -1), reading->query),
                 reading->data);
}

void with_report(struct arena *arena, const char *path, struct query query,
                 void (*use)(const struct report *report, void *data), void *data) {
    char message[ARENA_MESSAGE_SIZE];
    int error = arena_run(read_report, &(struct reading){path, query, use, data}, message);
    if (error)
        arena_fail(arena, -error, "%s", message);
}

void refuse_page_on_terminal(struct arena *arena, enum format format, const char *output) {
    if (format == FORMAT_HTML && !output && isatty(STDOUT_FILENO))
        arena_fail(arena, EINVAL, "a page is for a browser, not a terminal: add -o report.html");
}

void print_warnings(const struct texts *warnings) {
    FOR_EACH (warning, *warnings) {
        fputs("takt: warning: ", stderr);
        put_message(stderr, *warning);
        fputc('\n', stderr);
    }
}
