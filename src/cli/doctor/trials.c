#include "cli/doctor/trials.h"

#include "base/os/proc.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/doctor/trial/trial.h"
#include "cli/run/adapters.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct trials {
    struct arena *arena;
    unsigned count;
    bool made;
    char folder[PATH_MAX];
};

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status;
    (void)kind;
    (void)place;
    remove(path);
    return 0;
}

static void remove_all(void *memory) {
    const struct trials *trials = memory;
    if (trials->made)
        nftw(trials->folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

/* A launcher's variables would make each trial a rank of the job that the doctor was started in. */
static void leave_the_job(struct arena *arena) {
    for (size_t i = 0; environ[i]; i++) {
        char *name = arena_copy(arena, environ[i], strcspn(environ[i], "="));
        if (patterns_match("SLURM_*,PMI_*,PMIX_*,OMPI_COMM_*,TAKT_JOIN_*", name) && getenv(name) &&
            unsetenv(name) == 0)
            i--;
    }
}

struct trials *trials_open(struct arena *arena) {
    struct trials *trials = arena_resource(arena, sizeof *trials, remove_all);
    const char *temporary = getenv("TMPDIR");
    temporary = temporary && *temporary ? temporary : "/tmp";
    trials->arena = arena;
    snprintf(trials->folder, sizeof trials->folder, "%s/takt-doctor-XXXXXX", temporary);
    if (!mkdtemp(trials->folder))
        arena_fail(arena, errno, "cannot make a folder in '%s': %s; set TMPDIR",
                   arena_quote(arena, temporary), error_text(errno));
    trials->made = true;
    leave_the_job(arena);
    setenv("STARPU_HOME", trials->folder, 1);
    setenv("OMPI_MCA_orte_tmpdir_base", trials->folder, 1);
    return trials;
}

struct trial trial_run(struct trials *trials, const char *flag, const char *what,
                       const char *library) {
    struct arena *arena = trials->arena;
    const char *folder = arena_format(arena, "%s/%u.takt", trials->folder, ++trials->count);
    const char *output = arena_format(arena, "%s/%u.txt", trials->folder, trials->count);
    const char *program =
        arena_format(arena, "%s/takt/" TRIAL_FILE, adapters_library_folder(arena));
    const char *words[] = {"takt", "run",   "-q", "-o",    folder, flag,
                           "--",   program, what, library, NULL};
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output, O_WRONLY | O_CREAT, 0600);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t child;
    int status = 0;
    int error = posix_spawn(&child, "/proc/self/exe", &files, NULL, (char **)words, environ);
    posix_spawn_file_actions_destroy(&files);
    if (error || waitpid(child, &status, 0) < 0)
        arena_fail(arena, ECHILD, "cannot run a trial: %s", error_text(error ? error : errno));
    char said[2048];
    read_text_file(output, said, sizeof said);
    return (struct trial){WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
                          arena_format(arena, "%s", said),
                          access(folder, R_OK) == 0 ? profile_open(arena, folder, -1, NULL) : NULL};
}
