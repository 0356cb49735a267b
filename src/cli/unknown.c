#include "cli/unknown.h"

#include "base/quantity.h"
#include "cli/run/preflight.h"
#include "store/format.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What other profilers call the same things. */
static const struct {
    const char *words;
    const char *meant;
} synonyms[] = {
    {"record|profile|collect|exec|launch|sample|stat", "run"},
    {"trace", "run --trace"},
    {"show|view|print|summary|stats|analyze|analyse", "report"},
    {"html", "report --format html"},
    {"compare", "diff"},
    {"live|monitor|watch", "top"},
    {"convert|script|flamegraph", "export"},
    {"start", "ctl start"},
    {"stop", "ctl stop"},
    {"check|status", "doctor"},
    {"archive", "pack"},
    {"-v|-version", "--version"},
    {"-help|-?", "--help"},
};

static const char *synonym_of(const char *word) {
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (choice_parse(word, synonyms[i].words) >= 0)
            return synonyms[i].meant;
    return NULL;
}

/* The cure, if the command has been left out before a profile, an option or a program. */
static const char *missing_command(struct arena *arena, const char *word) {
    const char *shown = arena_quote(arena, word);
    if (patterns_match("*.takt,*.takt/", word) ||
        access(arena_format(arena, "%s/" RUN_FILE, word), F_OK) == 0)
        return arena_format(arena, "to read a profile, write 'takt report %s'", shown);
    if (*word == '-')
        return "a command comes before its options, as in 'takt run [OPTIONS] -- COMMAND'";
    if (strchr(word, '/') || preflight_find_program(arena, word, getenv("PATH")) != word)
        return arena_format(arena, "to profile a program, write 'takt run -- %s'", shown);
    if (preflight_find_program(arena, word, ".") != word)
        return arena_format(arena, "to profile a program, write 'takt run -- ./%s'", shown);
    return NULL;
}

void refuse_unknown_command(struct arena *arena, const struct nearest *nearest) {
    const char *meant = synonym_of(nearest->word);
    const char *cure = meant ? NULL : missing_command(arena, nearest->word);
    if (!meant && !cure && nearest_is_close(nearest))
        meant = nearest->best;
    const char *shown = arena_quote(arena, nearest->word);
    if (meant)
        arena_fail(arena, EINVAL, "unknown command '%s' (did you mean '%s'?)", shown, meant);
    arena_fail(arena, EINVAL, "unknown command '%s'; %s", shown,
               cure ? cure : "'takt --help' lists the commands");
}
