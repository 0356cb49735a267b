#include "mpi/back/spawn.h"

#include "base/os/launcher.h"
#include "base/text.h"
#include "recorder/adapter_api/adapter.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    LONGEST_WORD = 960, /* MPICH's launcher takes a word as a line of at most 1,024 bytes. */
    MOST_VARIABLES = 128,
};

/* The words of `takt run` that go before a command. */
struct prefix {
    char *words[MOST_VARIABLES + 2];
    size_t count;
};

static bool find_prefix(struct prefix *prefix) {
    *prefix = (struct prefix){{"run", SPAWN_FLAG}, 2};
    for (char **entry = environ; *entry; entry++) {
        if (!patterns_match("TAKT_*=*", *entry) || patterns_match("TAKT_JOIN_RANK=*", *entry))
            continue;
        if (prefix->count == COUNT_OF(prefix->words) || strlen(*entry) > LONGEST_WORD ||
            strchr(*entry, '\n'))
            return false;
        prefix->words[prefix->count++] = *entry;
    }
    return true;
}

static bool read_info(MPI_Info info, const char *key, char value[MPI_MAX_INFO_VAL + 1]) {
    int found = 0;
    if (info && info != mpi.no_info)
        mpi.Info_get(info, key, MPI_MAX_INFO_VAL - 1, value, &found);
    return found;
}

static bool is_program(const char *folder, size_t length, const char *command) {
    char path[PATH_MAX];
    int used = snprintf(path, sizeof path, "%.*s/%s", (int)length, folder, command);
    return used < (int)sizeof path && access(path, X_OK) == 0;
}

/* A command that cannot be found is left to MPI, whose error the program may be ready for. */
static bool can_start(const char *command, MPI_Info info) {
    char folder[MPI_MAX_INFO_VAL + 1];
    if (!command || read_info(info, "path", folder)) /* MPICH would put it before takt's path. */
        return false;
    if (*command == '/')
        return access(command, X_OK) == 0;
    if (!read_info(info, "wdir", folder))
        strcpy(folder, ".");
    bool found = is_program(folder, strlen(folder), command);
    for (const char *rest = strchr(command, '/') ? NULL : getenv("PATH"); rest && !found;) {
        size_t length = strcspn(rest, ":");
        found = is_program(rest, length, command);
        rest = rest[length] ? rest + length + 1 : NULL;
    }
    return found;
}

static size_t count_words(char **words) {
    size_t count = 0;
    while (words && words[count])
        count++;
    return count;
}

/* The memory holds the commands, then their lists, then the lists' words. */
static char **amend(size_t count, char **commands, char ***lists, const MPI_Info *infos,
                    char *takt) {
    struct prefix prefix;
    bool fits = find_prefix(&prefix);
    size_t size = 2 * count;
    for (size_t i = 0; i < count; i++)
        size += prefix.count + count_words(lists ? lists[i] : NULL) + 2;
    takt_adapter_own_begin();
    char **memory = calloc(size, sizeof *memory);
    takt_adapter_own_end();
    char **next = memory ? memory + 2 * count : NULL;
    for (size_t i = 0; i < count; i++) {
        bool amends = memory && fits && can_start(commands[i], infos[i]);
        char shown[256];
        if (!amends)
            takt_adapter_warn(
                "the spawned ranks of '%s' are not recorded: put takt outside the launcher",
                text_escape(commands[i] ? commands[i] : "", shown, sizeof shown));
        if (!memory)
            continue;
        memory[i] = amends ? takt : commands[i];
        memory[count + i] = (char *)next;
        if (amends) {
            next = mempcpy(next, prefix.words, prefix.count * sizeof *next);
            *next++ = commands[i];
        }
        for (char **word = lists ? lists[i] : NULL; word && *word; word++)
            *next++ = *word;
        next++;
    }
    return memory;
}

void *spawn_amend_multiple(int count, char ***commands, char ****words, const MPI_Info *infos,
                           int root, MPI_Comm comm) {
    char *takt = secure_getenv(SPAWN_VARIABLE);
    int rank = -1;
    /* The arguments mean nothing on other ranks. */
    if (!takt || !is_comm(comm) || mpi.Comm_rank(comm, &rank) != MPI_SUCCESS || rank != root ||
        count <= 0 || !*commands || !infos)
        return NULL;
    int saved_errno = errno;
    char **memory = amend((size_t)count, *commands, *words, infos, takt);
    errno = saved_errno;
    if (memory) {
        *commands = memory;
        *words = (char ***)(memory + count);
    }
    return memory;
}

void *spawn_amend(const char **command, char ***words, MPI_Info info, int root, MPI_Comm comm) {
    char **commands = (char **)command;
    char ***lists = words;
    void *memory = spawn_amend_multiple(1, &commands, &lists, &info, root, comm);
    *command = *commands;
    *words = *lists;
    return memory;
}

void spawn_release(void **memory) {
    takt_adapter_own_begin();
    free(*memory);
    takt_adapter_own_end();
}
