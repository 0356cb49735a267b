/* takt stacks */
#include "cli/cli.h"

#include "cli/run/place.h"
#include "cli/target.h"
#include "reader/profile/absent.h"
#include "reader/render/render.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/table/view.h"
#include "reader/topics/list.h"
#include "reader/topics/now/now.h"
#include "store/files/stage.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WIDEST_NAME = 100,
    LOOK_NS = 250000000, /* Enough for each running thread to give a sample. */
};

struct choices {
    const char *pid;
    int64_t rank;
    int64_t internals;
    int64_t colour;
};

#define FIELD(name) offsetof(struct choices, name)

static const struct option_row choices_table[] = {
    {"pid", OPTION_TEXT, FIELD(pid), "PID",
     "look at this running process and its children, with no profile", .letter = 'p'},
    {"rank", OPTION_COUNT, FIELD(rank), "N", .help = "only this rank"},
    {"internals", OPTION_SWITCH, FIELD(internals),
     .help = "show the frames of start-up, takt, libc, MPI, OpenMP and Python"},
    {"color", OPTION_CHOICE, FIELD(colour), "auto|always|never", "colour in text",
     .initial = "auto"},
    {0},
};

static void put_stack(const struct report *report, const struct thread_stack *stack,
                      const struct terminal *terminal, bool knows_past) {
    struct arena *arena = report->arena;
    bool has_time = knows_past && stack->for_ns != ABSENT;
    const char *of = report->profile->job_ranks > 1 || report->profile->ranks > 1
                         ? arena_format(arena, " of %s", ranges_text(arena, &stack->rank_list))
                         : "";
    terminal_paint(terminal, stack->working ? PAINT_BOLD : PAINT_DIM);
    printf("%s %sthread%s%s: %s%s%s", COUNT(stack->threads), stack->working ? "" : "idle ",
           PLURAL(stack->threads), of, stack->state, has_time ? " for " : "",
           has_time ? duration_shown(arena, stack->for_ns) : "");
    terminal_paint(terminal, PAINT_NONE);
    if (stack->detail)
        printf(" (%s%s)", stack->threads > 1 ? "the first: " : "", stack->detail);
    putchar('\n');
    for (size_t i = stack->path.count; i-- > 0;)
        printf("    %s%s%s\n", name_shown(arena, stack->path.items[i], WIDEST_NAME),
               *stack->lines.items[i] ? "  " : "", name_safe(arena, stack->lines.items[i]));
    putchar('\n');
}

struct glance {
    struct settings settings;
    char folder[STAGED_SIZE];
    struct watcher *watcher;
};

static void forget(void *memory) {
    struct glance *glance = memory;
    if (glance->watcher)
        watcher_stop(glance->watcher);
    if (!*glance->folder)
        return;
    place_clear_files(glance->folder);
    rmdir(glance->folder);
}

static void stay_quiet(const char *message) {
    (void)message;
}

/* Returns a temporary profile, whose threads stay alive until the command ends. */
static const char *look_at(struct arena *arena, const char *pid) {
    struct glance *glance = arena_resource(arena, sizeof *glance, forget);
    settings_read(&glance->settings, stay_quiet);
    glance->settings.sample = SAMPLE_ALWAYS;
    glance->settings.stage = STAGE_NEVER;
    struct target_process target = target_open(arena, pid, &glance->settings, true);
    char folder[STAGED_SIZE];
    stage_choose(folder);
    if (!mkdtemp(folder))
        arena_fail(arena, errno, "cannot make a temporary folder: set TMPDIR to a local one");
    memcpy(glance->folder, folder, sizeof folder);
    signal(SIGPIPE, SIG_IGN); /* It would leave the folder behind. */
    place_try(arena, folder, false, &target.run, 0);
    glance->watcher = target_watch(arena, &target, glance->folder, &glance->settings, LOOK_NS);
    return glance->folder;
}

static int stacks(struct arena *arena, char **words) {
    struct choices choices = {.rank = -1};
    const struct flag_section sections[] = {{"Options", choices_table, .target = &choices}, {0}};
    char **operands = flags_parse(arena, &stacks_command, sections, words, false);
    if (!operands)
        return 0;
    if (choices.pid && *operands)
        arena_fail(arena, EINVAL, "name a profile or a --pid, and not both");
    const char *path = choices.pid ? look_at(arena, choices.pid) : profile_operand(arena, operands);
    struct profile *profile = open_named(arena, path, choices.rank);
    struct query query = DEFAULT_QUERY;
    query.table = "thread_stacks";
    query.internals = choices.internals;
    struct report *report = report_build(all_topics, profile, query);
    struct terminal terminal = terminal_of(stdout, (enum colour)choices.colour);
    const struct table *table = ((const struct now *)report_state(report, &now_topic))->stacks;
    findings_keep_urgent(report->findings);
    render_findings(report->findings, &terminal);
    struct view view = view_of(table, false);
    FOR_EACH (line, view.lines)
        put_stack(report, table_record(table, line->row), &terminal, !choices.pid);
    if (!view.lines.count)
        puts(
            choices.pid ? "The process has ended."
            : profile->has_account || profile->complete
                ? "Every thread has ended. 'takt report' says where their time went."
                : "No stacks were recorded: the whole run has to be sampled, as it is by default.");
    return 0;
}

const struct command stacks_command = {
    "stacks", "[PROFILE]", "Print where every thread of a running or killed program is", stacks};
