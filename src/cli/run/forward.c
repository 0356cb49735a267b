#include "cli/run/forward.h"

#include "base/os/launcher.h"
#include "base/settings.h"
#include "base/text.h"
#include "cli/run/adapters.h"
#include "cli/run/preflight.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Open MPI gives its ranks every variable whose name begins with OMPI_. Its other ways cannot be
 * mixed with the user's: -x and mca_base_env_list refuse each other. */
#define CARRIER "OMPI_TAKT_SET_"
#define AGENT "OMPI_MCA_orte_fork_agent"

/* What takt has set. Of a list, it is the items that takt put before and after the user's. */
struct change {
    const char *name;
    const char *front;
    const char *back;
};

typedef ARRAY(struct change) change_list;
typedef ARRAY(char *) word_list;

static bool is_list(const char *name) {
    return patterns_match("LD_*,ASAN_OPTIONS,*_LIBRARIES,PYTHONPATH", name);
}

static void set(struct arena *arena, const char *variable, const char *value) {
    if (setenv(variable, value, 1) != 0)
        arena_fail(arena, ENOMEM, "out of memory");
}

static const char *value_of(const char *variable) {
    const char *value = getenv(variable);
    return value ? value : "";
}

const char **forward_remember(struct arena *arena) {
    ARRAY(const char *) values = {0};
    for (const char *const *name = adapters_variables; *name; name++)
        *ARRAY_PUSH(arena, values) = arena_format(arena, "%s", value_of(*name));
    return values.items;
}

static const char *join(struct arena *arena, const char *a, const char *b) {
    return arena_format(arena, "%s%s%s", a, *a && *b ? ":" : "", b);
}

/* The offset at which `items` stand in `list`, or -1. */
static ptrdiff_t find_items(struct arena *arena, const char *list, const char *items) {
    const char *padded = arena_format(arena, ":%s:", list);
    const char *found = strstr(padded, arena_format(arena, ":%s:", items));
    return found ? found - padded : -1;
}

static struct change change_of(struct arena *arena, const char *name, const char *old) {
    const char *now = arena_format(arena, "%s", value_of(name));
    ptrdiff_t at = is_list(name) && *old ? find_items(arena, now, old) : -1;
    if (at < 0)
        return strcmp(name, "ASAN_OPTIONS") == 0 ? (struct change){name, now, ""}
                                                 : (struct change){name, "", now};
    const char *after = now + at + strlen(old);
    return (struct change){name, arena_copy(arena, now, (size_t)MAX(at - 1, 0)), after + !!*after};
}

static change_list list_changes(struct arena *arena, const char *const *before) {
    change_list changes = {0};
    for (size_t i = 0; adapters_variables[i]; i++)
        if (strcmp(before[i], value_of(adapters_variables[i])) != 0)
            *ARRAY_PUSH(arena, changes) = change_of(arena, adapters_variables[i], before[i]);
    for (char **entry = environ; *entry; entry++)
        if (patterns_match("TAKT_*=*", *entry) && !patterns_match("TAKT_JOIN_RANK=*", *entry))
            *ARRAY_PUSH(arena, changes) =
                change_of(arena, arena_copy(arena, *entry, strcspn(*entry, "=")), "");
    return changes;
}

/* The value for a rank to which the user gives `own`. */
static const char *merge(struct arena *arena, const struct change *change, const char *own) {
    if (!is_list(change->name))
        return *own ? own : change->back;
    if (find_items(arena, own, change->front) < 0)
        own = join(arena, change->front, own);
    return find_items(arena, own, change->back) >= 0 ? own : join(arena, own, change->back);
}

/* This works through scripts too. Open MPI splits the agent's command at spaces, and hands it to a
 * shell on the other nodes. */
static void arrange_open_mpi(struct arena *arena, const change_list *changes) {
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) <= 0 || strpbrk(self, " \t\n\"$`\\"))
        return;
    FOR_EACH (change, *changes)
        set(arena, arena_format(arena, CARRIER "%s", change->name),
            arena_format(arena, "%zu:%s%s", strlen(change->front), change->front, change->back));
    const char *other = value_of(AGENT);
    if (!strstr(other, AGENT_FLAG))
        set(arena, AGENT,
            arena_format(arena, "%s run " AGENT_FLAG "%s%s", self, *other ? " " : "", other));
}

/* As Open MPI looks for a program: in its --path, in PATH, and then in the working folder. */
static int execute(struct arena *arena, char **command) {
    const char *folders =
        join(arena, join(arena, value_of("OMPI_exec_path"), value_of("PATH")), ".");
    execvp(preflight_find_program(arena, *command, folders), command);
    return errno;
}

int forward_start_rank(struct arena *arena, char **command) {
    change_list changes = {0};
    for (char **entry = environ; *entry; entry++) {
        if (!patterns_match(CARRIER "?*=*:*", *entry))
            continue;
        char *name = arena_format(arena, "%s", *entry + strlen(CARRIER));
        char *value = strchr(name, '=');
        *value++ = 0;
        size_t length = strtoul(value, &value, 10);
        if (*value++ == ':' && length <= strlen(value))
            *ARRAY_PUSH(arena, changes) =
                (struct change){name, arena_copy(arena, value, length), value + length};
    }
    FOR_EACH (change, changes)
        set(arena, change->name, merge(arena, change, value_of(change->name)));
    return execute(arena, command);
}

bool forward_offer_to_spawned(struct arena *arena) {
    char self[PATH_MAX] = "";
    bool offers = launcher_ranking().ranks && readlink("/proc/self/exe", self, sizeof self - 1) > 0;
    if (offers)
        set(arena, SPAWN_VARIABLE, self);
    return offers;
}

/* The rank that spawns has put these in the profile. */
static void stay_quiet(const char *message) {
    (void)message;
}

int forward_start_spawned(struct arena *arena, char ***words) {
    for (; patterns_match("TAKT_*=*", **words) && (*words)[1]; ++*words)
        putenv(**words);
    struct settings settings;
    settings_read(&settings, stay_quiet);
    adapters_switch_on(arena, &settings);
    return execute(arena, *words);
}

static const struct change *find_change(const change_list *changes, const char *name,
                                        size_t length) {
    FOR_EACH (change, *changes)
        if (strlen(change->name) == length && strncmp(change->name, name, length) == 0)
            return change;
    return NULL;
}

/* MPICH's launcher passes on every variable unless it is told otherwise, and a later -genv wins. */
static void arrange_hydra(struct arena *arena, const change_list *changes, char **words,
                          word_list *added) {
    bool restricted = false;
    const char *listed = "";
    for (char **word = words + 1; *word; word++) {
        restricted |= patterns_match("-*envnone,-*envlist", *word);
        if (patterns_match("-*envlist", *word) && word[1])
            listed = arena_format(arena, "%s,%s", listed, word[1]);
        if (!patterns_match("-genv,-env,--genv,--env", *word) || !word[1])
            continue;
        size_t length = strcspn(word[1], "=");
        const struct change *change = find_change(changes, word[1], length);
        if (change && word[1][length])
            word[1] = arena_format(arena, "%s=%s", change->name,
                                   merge(arena, change, word[1] + length + 1));
        else if (change && word[2])
            word[2] = (char *)merge(arena, change, word[2]);
    }
    for (size_t i = 0; restricted && i < changes->count; i++) {
        const struct change *change = &changes->items[i];
        *ARRAY_PUSH(arena, *added) = "-genv";
        *ARRAY_PUSH(arena, *added) = (char *)change->name;
        const char *own = patterns_match(listed, change->name) ? value_of(change->name) : "";
        *ARRAY_PUSH(arena, *added) = (char *)merge(arena, change, own);
    }
}

/* A value for srun's --export that lets takt's variables through as well. */
static char *widen_export(struct arena *arena, const change_list *changes, const char *list) {
    if (strncasecmp(list, "ALL", 3) == 0 && (!list[3] || list[3] == ','))
        return (char *)list;
    char *wider = arena_format(arena, "%s", strcasecmp(list, "NONE") == 0 ? "" : list);
    FOR_EACH (change, *changes) {
        const char *padded = arena_format(arena, ",%s", wider);
        const char *given = strstr(padded, arena_format(arena, ",%s=", change->name));
        if (!given) {
            wider = arena_format(arena, "%s%s%s", wider, *wider ? "," : "", change->name);
            continue;
        }
        const char *own = strchr(given, '=') + 1;
        size_t length = strcspn(own, ",");
        wider = arena_format(arena, "%.*s%s%s", (int)(own - padded - 1), wider,
                             merge(arena, change, arena_copy(arena, own, length)), own + length);
    }
    return wider;
}

static void arrange_srun(struct arena *arena, const change_list *changes, char **words) {
    for (char **word = words + 1; *word; word++) {
        if (patterns_match("--export=?*", *word))
            *word = arena_format(arena, "--export=%s",
                                 widen_export(arena, changes, strchr(*word, '=') + 1));
        else if (strcmp(*word, "--export") == 0 && word[1])
            word[1] = widen_export(arena, changes, word[1]);
        else
            continue;
        return;
    }
}

char **forward_arrange(struct arena *arena, const char *const *before, char **command) {
    change_list changes = list_changes(arena, before);
    arrange_open_mpi(arena, &changes);
    /* A batch script hands its own --export to srun in these. */
    static const char *const exports[] = {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"};
    for (size_t i = 0; i < COUNT_OF(exports); i++)
        if (*value_of(exports[i]))
            set(arena, exports[i], widen_export(arena, &changes, value_of(exports[i])));

    char real[PATH_MAX];
    if (!realpath(preflight_find_program(arena, *command, getenv("PATH")), real))
        return command;
    word_list words = {0};
    *ARRAY_PUSH(arena, words) = *command;
    if (strcmp(basename(real), "mpiexec.hydra") == 0 || launcher_is_intel_script(real))
        arrange_hydra(arena, &changes, command, &words);
    else if (strcmp(basename(real), "srun") == 0)
        arrange_srun(arena, &changes, command);
    do
        *ARRAY_PUSH(arena, words) = *++command;
    while (*command);
    return words.items;
}
