#include "cli/forward.h"

#include "base/text.h"
#include "cli/adapters.h"
#include "cli/obstacle.h"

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

static void set(struct job *job, const char *variable, const char *value) {
    if (setenv(variable, value, 1) != 0)
        job_fail(job, ENOMEM, "out of memory");
}

static const char *value_of(const char *variable) {
    const char *value = getenv(variable);
    return value ? value : "";
}

const char **forward_remember(struct job *job) {
    ARRAY(const char *) values = {0};
    for (const char *const *name = adapters_variables; *name; name++)
        *ARRAY_PUSH(job, values) = job_format(job, "%s", value_of(*name));
    return values.items;
}

static const char *join(struct job *job, const char *a, const char *b) {
    return job_format(job, "%s%s%s", a, *a && *b ? ":" : "", b);
}

/* The offset at which `items` stand in `list`, or -1. */
static ptrdiff_t find_items(struct job *job, const char *list, const char *items) {
    const char *padded = job_format(job, ":%s:", list);
    const char *found = strstr(padded, job_format(job, ":%s:", items));
    return found ? found - padded : -1;
}

static struct change change_of(struct job *job, const char *name, const char *old) {
    const char *now = job_format(job, "%s", value_of(name));
    ptrdiff_t at = is_list(name) && *old ? find_items(job, now, old) : -1;
    if (at < 0)
        return strcmp(name, "ASAN_OPTIONS") == 0 ? (struct change){name, now, ""}
                                                 : (struct change){name, "", now};
    const char *after = now + at + strlen(old);
    return (struct change){name, job_copy(job, now, (size_t)MAX(at - 1, 0)), after + !!*after};
}

static change_list list_changes(struct job *job, const char *const *before) {
    change_list changes = {0};
    for (size_t i = 0; adapters_variables[i]; i++)
        if (strcmp(before[i], value_of(adapters_variables[i])) != 0)
            *ARRAY_PUSH(job, changes) = change_of(job, adapters_variables[i], before[i]);
    for (char **entry = environ; *entry; entry++)
        if (patterns_match("TAKT_*=*", *entry) && !patterns_match("TAKT_JOIN_RANK=*", *entry))
            *ARRAY_PUSH(job, changes) =
                change_of(job, job_copy(job, *entry, strcspn(*entry, "=")), "");
    return changes;
}

/* The value for a rank to which the user gives `own`. */
static const char *merge(struct job *job, const struct change *change, const char *own) {
    if (!is_list(change->name))
        return *own ? own : change->back;
    if (find_items(job, own, change->front) < 0)
        own = join(job, change->front, own);
    return find_items(job, own, change->back) >= 0 ? own : join(job, own, change->back);
}

/* This works through scripts too. Open MPI splits the agent's command at spaces, and hands it to a
 * shell on the other nodes. */
static void arrange_open_mpi(struct job *job, const change_list *changes) {
    char self[PATH_MAX] = "";
    if (readlink("/proc/self/exe", self, sizeof self - 1) <= 0 || strpbrk(self, " \t\n\"$`\\"))
        return;
    FOR_EACH (change, *changes)
        set(job, job_format(job, CARRIER "%s", change->name),
            job_format(job, "%zu:%s%s", strlen(change->front), change->front, change->back));
    const char *other = value_of(AGENT);
    if (!strstr(other, AGENT_FLAG))
        set(job, AGENT,
            job_format(job, "%s run " AGENT_FLAG "%s%s", self, *other ? " " : "", other));
}

int forward_start_rank(struct job *job, char **command) {
    change_list changes = {0};
    for (char **entry = environ; *entry; entry++) {
        if (!patterns_match(CARRIER "?*=*:*", *entry))
            continue;
        char *name = job_format(job, "%s", *entry + strlen(CARRIER));
        char *value = strchr(name, '=');
        *value++ = 0;
        size_t length = strtoul(value, &value, 10);
        if (*value++ == ':' && length <= strlen(value))
            *ARRAY_PUSH(job, changes) =
                (struct change){name, job_copy(job, value, length), value + length};
    }
    FOR_EACH (change, changes)
        set(job, change->name, merge(job, change, value_of(change->name)));
    /* As Open MPI looks for a program: in its --path, in PATH, and then in the working folder. */
    const char *folders = join(job, join(job, value_of("OMPI_exec_path"), value_of("PATH")), ".");
    execvp(obstacle_find_program(job, *command, folders), command);
    return errno;
}

static const struct change *find_change(const change_list *changes, const char *name,
                                        size_t length) {
    FOR_EACH (change, *changes)
        if (strlen(change->name) == length && strncmp(change->name, name, length) == 0)
            return change;
    return NULL;
}

/* MPICH's launcher passes on every variable unless it is told otherwise, and a later -genv wins. */
static void arrange_hydra(struct job *job, const change_list *changes, char **words,
                          word_list *added) {
    bool restricted = false;
    for (char **word = words + 1; *word; word++) {
        restricted |= patterns_match("-*envnone,-*envlist", *word);
        if (!patterns_match("-genv,-env,--genv,--env", *word) || !word[1])
            continue;
        size_t length = strcspn(word[1], "=");
        const struct change *change = find_change(changes, word[1], length);
        if (change && word[1][length])
            word[1] =
                job_format(job, "%s=%s", change->name, merge(job, change, word[1] + length + 1));
        else if (change && word[2])
            word[2] = (char *)merge(job, change, word[2]);
    }
    for (size_t i = 0; restricted && i < changes->count; i++) {
        const struct change *change = &changes->items[i];
        *ARRAY_PUSH(job, *added) = "-genv";
        *ARRAY_PUSH(job, *added) = (char *)change->name;
        *ARRAY_PUSH(job, *added) = (char *)merge(job, change, "");
    }
}

/* A value for srun's --export that lets takt's variables through as well. */
static char *widen_export(struct job *job, const change_list *changes, const char *list) {
    if (strncasecmp(list, "ALL", 3) == 0 && (!list[3] || list[3] == ','))
        return (char *)list;
    char *wider = job_format(job, "%s", strcasecmp(list, "NONE") == 0 ? "" : list);
    FOR_EACH (change, *changes) {
        const char *padded = job_format(job, ",%s", wider);
        const char *given = strstr(padded, job_format(job, ",%s=", change->name));
        if (!given) {
            wider = job_format(job, "%s%s%s", wider, *wider ? "," : "", change->name);
            continue;
        }
        const char *own = strchr(given, '=') + 1;
        size_t length = strcspn(own, ",");
        wider = job_format(job, "%.*s%s%s", (int)(own - padded - 1), wider,
                           merge(job, change, job_copy(job, own, length)), own + length);
    }
    return wider;
}

static void arrange_srun(struct job *job, const change_list *changes, char **words) {
    for (char **word = words + 1; *word; word++) {
        if (patterns_match("--export=?*", *word))
            *word =
                job_format(job, "--export=%s", widen_export(job, changes, strchr(*word, '=') + 1));
        else if (strcmp(*word, "--export") == 0 && word[1])
            word[1] = widen_export(job, changes, word[1]);
        else
            continue;
        return;
    }
}

char **forward_arrange(struct job *job, const char *const *before, char **command) {
    change_list changes = list_changes(job, before);
    arrange_open_mpi(job, &changes);
    /* A batch script hands its own --export to srun in these. */
    static const char *const exports[] = {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV"};
    for (size_t i = 0; i < COUNT_OF(exports); i++)
        if (*value_of(exports[i]))
            set(job, exports[i], widen_export(job, &changes, value_of(exports[i])));

    char real[PATH_MAX];
    if (!realpath(obstacle_find_program(job, *command, getenv("PATH")), real))
        return command;
    word_list words = {0};
    *ARRAY_PUSH(job, words) = *command;
    if (strcmp(basename(real), "mpiexec.hydra") == 0)
        arrange_hydra(job, &changes, command, &words);
    else if (strcmp(basename(real), "srun") == 0)
        arrange_srun(job, &changes, command);
    do
        *ARRAY_PUSH(job, words) = *++command;
    while (*command);
    return words.items;
}
