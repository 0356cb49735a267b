#include "recorder/regions/function.h"

#include "base/elf/demangle.h"
#include "base/text.h"
#include "recorder/process/names.h"
#include "recorder/process/process.h"
#include "recorder/process/symbols.h"
#include "recorder/process/warn.h"
#include "recorder/regions/enter.h"
#include "recorder/regions/hot.h"
#include "recorder/regions/nest.h"

#include <takt/common.h>

/* Stands for the name of a function that the patterns leave out. */
static struct name_record excluded;

static bool is_wanted(const char *symbol) {
    const char *include = recorder.settings.include;
    const char *exclude = recorder.settings.exclude;
    if (!include && !exclude)
        return true;
    char plain[DEMANGLED_SIZE];
    const char *name = demangle(symbol, plain);
    return (!include || patterns_match(include, name) || patterns_match(include, symbol)) &&
           !(exclude && (patterns_match(exclude, name) || patterns_match(exclude, symbol)));
}

static NOINLINE const struct name_record *intern(const char *symbol, const char *file) {
    char marked[LONGEST_NAMESAKE];
    if (!file || strlen(symbol) + strlen(file) + 2 > sizeof marked)
        return name_intern(symbol, NAME_SYMBOL);
    stpcpy(stpcpy(stpcpy(marked, symbol), (char[]){NAMESAKE_MARK, 0}), file);
    return name_intern(marked, NAME_SYMBOL);
}

static NOINLINE const struct name_record *learn(uintptr_t address) {
    char spare[SYMBOL_SPARE_SIZE];
    struct signal_guard guard;
    process_lock(&guard);
    /* The text stays mapped outside the lock, since its module is running this very call. */
    const char *symbol = symbol_at(address, spare);
    const char *file = symbol_file_if_shared(address);
    process_unlock(&guard);
    const struct name_record *name = is_wanted(symbol) ? intern(symbol, file) : &excluded;
    process_lock(&guard);
    if (name && !registry_put(&process->functions, address, (void *)name))
        name = NULL;
    process_unlock(&guard);
    return name;
}

static NOINLINE void function_edge(void *function, bool begins) {
    uintptr_t address = (uintptr_t)function;
    if (!LOAD(takt_bound_))
        return;
    const struct name_record *name = process ? registry_get(&process->functions, address) : NULL;
    struct thread *thread =
        name == &excluded || (name && nest_skip(address, begins)) ? NULL : thread_enter(begins);
    if (!thread)
        return;
    if (!name && begins && !LOAD(process->store.header->full_errno))
        name = learn(address);
    if (!name && begins)
        incident(INCIDENT_NO_SPACE);
    if (name && name != &excluded)
        (begins ? nest_begin : nest_end)(thread, &(struct label){.key = address, .name = name});
    thread_leave(thread);
}

#define ADDRESS_KEY(function) ((uintptr_t)(function))

HOT_LADDER(function_begin, hot_begin, ADDRESS_KEY, function_edge, true)
HOT_LADDER(function_end, hot_end, ADDRESS_KEY, function_edge, false)

/* NOLINTBEGIN(bugprone-reserved-identifier) */
EXPORT void __cyg_profile_func_enter(void *function, void *caller);
EXPORT void __cyg_profile_func_exit(void *function, void *caller);

void __cyg_profile_func_enter(void *function, void *caller) {
    (void)caller;
    function_begin(function);
}

void __cyg_profile_func_exit(void *function, void *caller) {
    (void)caller;
    function_end(function);
}
/* NOLINTEND(bugprone-reserved-identifier) */

void functions_after_unload(void) {
    if (!process || !LOAD(process->modules) || !recorder_start())
        return;
    struct signal_guard guard;
    process_lock(&guard);
    uintptr_t low;
    uintptr_t high;
    while (symbols_drop_unloaded(&low, &high)) {
        registry_forget(&process->functions, low, high);
        STORE(process->unloads, process->unloads + 1);
        threads_interrupt();
    }
    process_unlock(&guard);
}
