#include "recorder/process/totals.h"

#include "base/digits.h"
#include "base/hash.h"
#include "base/os/private_fds.h"
#include "recorder/process/join.h"
#include "recorder/process/state.h"
#include "store/files/folder.h"
#include "store/write/cpu_time.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* A hash of the run's folder and of the host, in 16 digits, and then the path of the file with the
 * totals. The path is empty if there is no file that can be mapped. */
#define TOTALS_VARIABLE "TAKT_JOIN_TOTALS"

enum {
    KEY_LENGTH = 16,
    COUNT_STEP = 64,
    MOST_BRIEF_NS = 50000000,
};

static struct process_header *holder; /* The header with the totals, or NULL. */
static bool holder_moves;             /* Its file is copied or packed when its process ends. */
static uid_t holder_user;
static bool joined;
static uint64_t processes_so_far;

static char *put_key(char *out) {
    struct utsname system = {0};
    uname(&system);
    return digits_put_hex(out, hash_word(hash_text(recorder.folder, strlen(recorder.folder))) ^
                                   hash_text(system.nodename, strlen(system.nodename)));
}

struct holder_file {
    const char *path;
    struct process_header *copy;
};

/* Once a staged file has gone, another user could make one with its name. */
static int map_file(void *data) {
    struct process_header *copy = ((struct holder_file *)data)->copy;
    int fd = open(((struct holder_file *)data)->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return false;
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
        pread(fd, copy, sizeof *copy, 0) == sizeof *copy &&
        load_word(copy->start.magic) == load_word(PROCESS_MAGIC) && copy->rank == recorder.rank) {
        holder = pages_map(sizeof *holder, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        holder_moves = *copy->staged || copy->ranks > 1;
        holder_user = status.st_uid;
        processes_so_far = copy->totals.processes;
    }
    close(fd);
    return holder != NULL;
}

static bool map_header(const char *path, struct process_header *copy) {
    return with_private_fds(map_file, &(struct holder_file){path, copy}) > 0;
}

bool totals_join(struct process_header *header) {
    const char *value = secure_getenv(TOTALS_VARIABLE);
    char key[KEY_LENGTH + 1];
    if (!value || !*recorder.folder || join_is_rank() || join_is_first())
        return false;
    put_key(key);
    if (strncmp(value, key, KEY_LENGTH) != 0)
        return false;
    joined = !value[KEY_LENGTH] || (map_header(value + KEY_LENGTH, header) &&
                                    (!holder_moves || header->state == PROCESS_RUNNING));
    if (!joined) {
        pages_put(holder, sizeof *holder);
        holder = NULL;
    }
    return holder;
}

uint64_t totals_processes(void) {
    return LOAD(processes_so_far);
}

/* The child then need not touch the totals, and a small change is not worth a page fault here. */
static void before_fork(void) {
    uint64_t count = holder ? LOAD(holder->totals.processes) : 0;
    if (count > LOAD(processes_so_far) + COUNT_STEP)
        STORE(processes_so_far, count);
}

/* Even with nothing to count, the file shows if the process is killed before its first region. */
void totals_start(bool (*make_file)(void)) {
    pthread_atfork(before_fork, NULL, NULL);
    if (joined || !(recorder.supervised || join_is_rank() || join_is_first()) || !make_file())
        return;
    const struct store *store = &process->store;
    const char *path = store->stage ? store->header->staged : store->path;
    struct process_header copy;
    char value[KEY_LENGTH + PATH_MAX];
    stpcpy(put_key(value), map_header(path, &copy) ? path : "");
    join_announce(TOTALS_VARIABLE, value);
}

/* NULL if what is added there now would never reach the profile. */
static struct shared_totals *open_totals(void) {
    return holder && (!holder_moves || LOAD(holder->state) == PROCESS_RUNNING) ? &holder->totals
                                                                               : NULL;
}

static void add_loss(struct shared_totals *totals, int error) {
    if (__atomic_fetch_add(&totals->lost, 1, __ATOMIC_RELAXED))
        return;
    STORE(totals->first_lost_pid, getpid());
    STORE(totals->first_lost_errno, error);
}

void totals_note_loss(int error) {
    struct shared_totals *totals = open_totals();
    STORE(process->lost, true);
    if (totals)
        add_loss(totals, error);
    else
        folder_note(recorder.folder,
                    &(struct run_note){.kind = NOTE_LOST, .pid = getpid(), .error = error});
}

static void add_process(struct shared_totals *totals, struct cpu_time used, int64_t lived_ns) {
    FETCH_ADD(totals->processes, 1);
    FETCH_ADD(totals->used.user_ns, used.user_ns);
    FETCH_ADD(totals->used.system_ns, used.system_ns);
    FETCH_ADD(totals->lived_ns, MAX(lived_ns, used.user_ns + used.system_ns));
}

static bool counts_all(void) {
    return process && *recorder.folder && recorder.settings.sample == SAMPLE_ALWAYS;
}

void totals_note_borrowed_exit(void) {
    struct shared_totals *totals = counts_all() ? open_totals() : NULL;
    if (totals)
        add_process(totals, cpu_time_of(RUSAGE_SELF), 0);
}

void totals_note_exit(bool (*make_file)(void)) {
    if (!counts_all() || (process_header() && !LOAD(process->lost)))
        return;
    struct shared_totals *totals = open_totals();
    struct cpu_time used = cpu_time_of(RUSAGE_SELF);
    /* So much time with no sample needs a file, which tells how much of it should have had some. */
    if ((!totals || used.user_ns + used.system_ns > MOST_BRIEF_NS) && !LOAD(process->counted) &&
        make_file() && !LOAD(process->lost))
        return;
    if (totals && !__atomic_exchange_n(&process->counted, true, __ATOMIC_RELAXED))
        add_process(totals, used,
                    process->began_ns ? clock_ns(CLOCK_MONOTONIC) - process->began_ns : 0);
}

/* The next program loses the mapping. If it runs as a user who may not write to the profile, it
 * could tell nobody. */
bool totals_note_exec(void) {
    struct shared_totals *totals = open_totals();
    if (!totals || LOAD(process->lost) || geteuid() == holder_user ||
        access(recorder.folder, W_OK) == 0)
        return false;
    add_loss(totals, errno);
    return true;
}

void totals_note_failed_exec(bool was_lost) {
    if (was_lost)
        __atomic_fetch_sub(&holder->totals.lost, 1, __ATOMIC_RELAXED);
}
