/* takt top */
#include "cli/cli.h"

#include "cli/screen.h"
#include "reader/live/live.h"
#include "reader/topics/list.h"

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
    const char *table;
};

#define FIELD(name) offsetof(struct choices, name)

static const struct option_row choices_table[] = {
    {"interval", OPTION_DURATION, FIELD(interval_ns), "TIME", "the time between two looks",
     .initial = "1s", .least = 10000000, .most = 86400000000000},
    {"flat", OPTION_SWITCH, FIELD(flat), .help = "a row for each name, over all its callers"},
    {"table", OPTION_TEXT, FIELD(table), "NAME", .help = "watch this table, such as tasks or gpu"},
    {"once", OPTION_SWITCH, FIELD(once), .help = "print one look, as when there is no terminal"},
    {"rank", OPTION_COUNT, FIELD(rank), "N", .help = "only this rank"},
    {"color", OPTION_CHOICE, FIELD(colour), "auto|always|never", "colour in text",
     .initial = "auto"},
    {0},
};

struct watch {
    struct arena *arena;
    struct choices choices;
    const char *folder;
    bool on_screen;
    bool running;
    struct live_memory latest;
    FILE *stream;
    char *text; /* What the latest look wrote. */
};

static void write_look(struct arena *arena, void *data) {
    struct watch *watch = data;
    struct profile *profile = open_named(arena, watch->folder, watch->choices.rank);
    struct terminal terminal = terminal_of(stdout, (enum colour)watch->choices.colour);
    terminal.stream = watch->stream;
    struct live_memory now = {.arena = watch->arena};
    const struct choices *choices = &watch->choices;
    bool shows_tree = !choices->table && !choices->flat && profile_prefers_tree(profile);
    struct query query = {.flat = choices->flat || !profile->has_regions,
                          .table = shows_tree ? "tree" : choices->table,
                          .one_table = true};
    live_write(report_build(all_topics, profile, query), &terminal,
               watch->on_screen ? MAX(screen_lines() - 2, 1) : 0, &watch->latest, &now);
    live_forget(&watch->latest);
    watch->latest = now;
    watch->running = live_is_running(profile);
    terminal_paint(&terminal, PAINT_DIM);
    fputs(watch->on_screen ? "\nq: quit   f: by name or by path" : "", watch->stream);
    terminal_paint(&terminal, PAINT_NONE);
}

/* Each look has an arena of its own, so that memory does not grow. */
static const char *look(struct watch *watch) {
    char message[ARENA_MESSAGE_SIZE] = "out of memory";
    char *text = NULL;
    size_t length = 0;
    watch->stream = open_memstream(&text, &length);
    int error = watch->stream ? arena_run(write_look, watch, message) : -ENOMEM;
    if (watch->stream)
        fclose(watch->stream);
    arena_free(watch->text);
    watch->text = error ? NULL : arena_copy(watch->arena, text, length);
    free(text);
    if (error)
        arena_fail(watch->arena, -error, "%s", message);
    return watch->text;
}

static void follow(struct watch *watch) {
    struct screen *screen = screen_open(watch->arena);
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
    arena_free(screen);
}

static int top(struct arena *arena, char **words) {
    struct watch watch = {arena, {.rank = -1}, .latest.arena = arena};
    const struct flag_section sections[] = {{"Options", choices_table, .target = &watch.choices},
                                            {0}};
    char **operands = flags_parse(arena, &top_command, sections, words, false);
    if (!operands)
        return 0;
    watch.folder = profile_operand(arena, operands);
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
