/* takt top */
#include "cli/cli.h"

#include "cli/screen.h"
#include "render/live.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct choices {
    int64_t interval_ns;
    int64_t flat;
    int64_t once;
    int64_t rank;
    int64_t colour;
};

#define FIELD(name) offsetof(struct choices, name)

static const struct option_row choices_table[] = {
    {"interval", OPTION_DURATION, FIELD(interval_ns), "TIME", "the time between two looks",
     .initial = "1s", .least = 10000000, .most = 86400000000000},
    {"flat", OPTION_SWITCH, FIELD(flat), .help = "a row for each name, over all its callers"},
    {"once", OPTION_SWITCH, FIELD(once), .help = "print one look, as when there is no terminal"},
    {"rank", OPTION_COUNT, FIELD(rank), "N", .help = "only this rank"},
    {"color", OPTION_CHOICE, FIELD(colour), "auto|always|never", "colour in text",
     .initial = "auto"},
    {0},
};

struct watch {
    struct job *job;
    struct choices choices;
    const char *folder;
    bool on_screen;
    bool running;
    struct live_memory latest;
    FILE *stream;
    char *text; /* What the latest look wrote. */
};

static void write_look(struct job *job, void *data) {
    struct watch *watch = data;
    struct profile *profile = profile_open(job, watch->folder, watch->choices.rank);
    struct terminal terminal = terminal_of(stdout, (enum colour)watch->choices.colour);
    terminal.stream = watch->stream;
    struct live_memory now = {.job = watch->job};
    live_write(
        profile, &terminal,
        (struct live_view){watch->choices.flat, watch->on_screen ? MAX(screen_lines() - 2, 1) : 0},
        &watch->latest, &now);
    live_forget(&watch->latest);
    watch->latest = now;
    watch->running = live_is_running(profile);
    terminal_paint(&terminal, PAINT_DIM);
    fputs(watch->on_screen ? "\nq: quit   f: by name or by path" : "", watch->stream);
    terminal_paint(&terminal, PAINT_NONE);
}

/* Each look is a job of its own, so that memory does not grow. */
static const char *look(struct watch *watch) {
    char message[JOB_MESSAGE_SIZE] = "out of memory";
    char *text = NULL;
    size_t length = 0;
    watch->stream = open_memstream(&text, &length);
    int error = watch->stream ? job_run(write_look, watch, message) : -ENOMEM;
    if (watch->stream)
        fclose(watch->stream);
    job_free(watch->text);
    watch->text = error ? NULL : job_copy(watch->job, text, length);
    free(text);
    if (error)
        job_fail(watch->job, -error, "%s", message);
    return watch->text;
}

static void follow(struct watch *watch) {
    struct screen *screen = screen_open(watch->job);
    for (int key = KEY_NONE; key != KEY_QUIT && key != 'q' && key != 'Q';) {
        if (key == 'f' || key == 'F') {
            watch->choices.flat = !watch->choices.flat;
            live_forget(&watch->latest);
        }
        screen_show(look(watch));
        int64_t until_ns = clock_ns(CLOCK_MONOTONIC) + watch->choices.interval_ns;
        do
            key = screen_wait(screen, until_ns);
        while (key >= 0 && !(key && strchr("qQfF", key)));
    }
    job_free(screen);
}

static int top(struct job *job, char **words) {
    struct watch watch = {job, {.rank = -1}, .latest.job = job};
    const struct flag_group groups[] = {{"Options", choices_table, .target = &watch.choices}, {0}};
    char **operands = flags_parse(job, &top_command, groups, words, false);
    if (!operands)
        return 0;
    watch.folder = profile_operand(job, operands);
    const char *kind = getenv("TERM");
    watch.on_screen =
        !watch.choices.once && isatty(STDOUT_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
    if (watch.on_screen) {
        follow(&watch);
        return 0;
    }
    look(&watch);
    if (watch.running) {
        int64_t ns = watch.choices.interval_ns;
        nanosleep(&(struct timespec){ns / 1000000000, ns % 1000000000}, NULL);
        look(&watch);
    }
    fputs(watch.text, stdout);
    return 0;
}

const struct command top_command = {
    "top", "[PROFILE]", "Watch a running program's regions, and where its threads are", top};
