#include "targets.h"

#include "base/elf/demangle.h"
#include "recorder/adapter_api/gpu.h"
#include "tables.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define TITLE "Kernel: "

/* There is one for each kernel that has been launched since the first pattern was given. */
struct target {
    const struct target *older;
    uint32_t lists; /* How many lists of patterns it has been tested against. */
    uint32_t name;
    uint32_t phase; /* The id of `title`, or 0 while no pattern matches. */
    char title[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const struct target *newest; /* For leak checkers, which do not look in a registry. */
static struct registry by_symbol;
static struct registry by_phase;
static struct record_table counts;

static struct target *add(const char *symbol, uint64_t key) {
    char *room = malloc(DEMANGLED_SIZE); /* The launching thread's stack may be small. */
    const char *plain = room ? demangle(symbol, room) : symbol;
    struct target *target = calloc(1, sizeof *target + sizeof TITLE + strlen(plain));
    if (target)
        memcpy(stpcpy(target->title, TITLE), plain, strlen(plain) + 1);
    free(room);
    if (!target || !registry_put(&by_symbol, key, target)) {
        free(target);
        return NULL;
    }
    target->older = newest;
    newest = target;
    return target;
}

/* The name of a template begins with its result, which for a kernel is always void. */
static bool is_wanted(const char *symbol, const char *plain) {
    return takt_adapter_kernel_wanted(symbol) || takt_adapter_kernel_wanted(plain) ||
           (strncmp(plain, "void ", 5) == 0 && takt_adapter_kernel_wanted(plain + 5));
}

static struct target *classify(const char *symbol, uint64_t key, uint32_t lists) {
    pthread_mutex_lock(&lock);
    struct target *target = registry_get(&by_symbol, key);
    target = target ? target : add(symbol, key);
    if (target && !target->phase && is_wanted(symbol, target->title + strlen(TITLE))) {
        target->name = takt_adapter_name(symbol, true);
        uint32_t phase = target->name ? takt_adapter_name(target->title, false) : 0;
        if (phase && registry_put(&by_phase, phase, target))
            PUBLISH(target->phase, phase);
    }
    if (target)
        PUBLISH(target->lists, lists);
    pthread_mutex_unlock(&lock);
    return target;
}

struct target *targets_find(const char *symbol) {
    uint32_t lists = takt_adapter_kernel_lists();
    if (!lists || !symbol)
        return NULL;
    uint64_t key = key_of(symbol, strlen(symbol));
    struct target *target = registry_get(&by_symbol, key);
    if (!target || ACQUIRE(target->lists) != lists)
        target = classify(symbol, key, lists);
    return target && ACQUIRE(target->phase) ? target : NULL;
}

uint64_t targets_open(const struct target *target) {
    return takt_adapter_phase_open(target->title);
}

void targets_close(const struct target *target, uint64_t ticket, bool ran) {
    struct gpu_target_record fresh = {.generation = current_generation(), .name = target->name};
    bool counts_it = ran && takt_adapter_phase(NULL) == ticket;
    takt_adapter_phase_close(ticket);
    if (!counts_it)
        return;
    pthread_mutex_lock(&lock);
    struct gpu_target_record *record =
        TABLE_RECORD(&counts, RECORD_GPU_TARGET, fresh, count, INT64_MAX);
    if (record)
        ADD(record->count, 1);
    pthread_mutex_unlock(&lock);
}

bool targets_exclude(uint32_t phase, const char *function) {
    if (!phase || !registry_get(&by_phase, phase))
        return false;
    const struct target *kernel = registry_get(&by_symbol, key_of(function, strlen(function)));
    return kernel && ACQUIRE(kernel->phase) != phase;
}
