/* Options. The input's lines are read as the words of a command, and then as an environment. */
#include "support.h"

#include "base/os/launcher.h"
#include "base/settings.h"
#include "base/syntax/slow_rules.h"
#include "base/text.h"
#include "cli/cli.h"
#include "reader/report/query.h"
#include "reader/timeline/timeline.h"

#include <string.h>
#include <unistd.h>

static void expect_in_range(const struct option_row *table, const void *target) {
    for (const struct option_row *row = table; row->name; row++) {
        const void *field = (const char *)target + row->offset;
        if (row->type == OPTION_TEXT || row->type == OPTION_LIST || row->type == OPTION_LINES) {
            const char *text = *(const char *const *)field;
            EXPECT(!text || !row->valid || row->valid(text));
            if (text)
                patterns_match(text, "solve<a, \xc3\xa9>(int (*)(void)) const");
        } else if (*(const int64_t *)field > 0) { /* The others stand for "not given". */
            int64_t value = *(const int64_t *)field;
            EXPECT(value >= row->least && (!row->most || value <= row->most));
            EXPECT(row->type != OPTION_SWITCH || value == 1);
        }
    }
}

static void parse(struct arena *arena, char **words, const struct flag_section *sections,
                  bool program_follows) {
    static const struct command command = {"fuzz", "WORDS", "Read flags", NULL};
    ARRAY(char *) copy = {0}; /* The parser writes over its list. */
    do
        *ARRAY_PUSH(arena, copy) = *words;
    while (*words++);
    if (flags_parse(arena, &command, sections, copy.items, program_follows))
        for (; sections->title; sections++)
            expect_in_range(sections->table, sections->target);
}

static void parse_as_run(struct arena *arena, void *words) {
    struct settings settings = {0};
    parse(arena, words,
          (const struct flag_section[]){{"Recording", settings_table, .target = &settings}, {0}},
          true);
}

static void parse_as_report(struct arena *arena, void *words) {
    struct query query = DEFAULT_QUERY;
    struct selection selection = {0};
    parse(arena, words,
          (const struct flag_section[]){{"Report", query_table, .target = &query},
                                        {"Calls", selection_table, .target = &selection},
                                        {0}},
          false);
    selection_check(arena, &selection);
}

static void complain(const char *message) {
    EXPECT(*message && is_printable(message, ""));
}

static void read_as_environment(char **entries) {
    char **own = environ;
    environ = entries;
    struct settings settings;
    settings_read(&settings, complain);
    expect_in_range(settings_table, &settings);
    EXPECT(slow_rules_threshold(settings.save_slow, "step") >= 0);
    struct ranking ranking = launcher_ranking();
    EXPECT(!ranking.ranks || (uint32_t)ranking.rank < ranking.ranks);
    struct launch launch = launcher_job();
    EXPECT(!strchr(launch.name, '/'));
    environ = own;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char **lines = lines_of(bytes, size);
    accepted(parse_as_run, lines);
    accepted(parse_as_report, lines);
    read_as_environment(lines);
    lines_free(lines);
    return 0;
}
