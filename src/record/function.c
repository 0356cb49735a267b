#include "record/function.h"

#include "base/demangle.h"
#include "base/text.h"
#include "record/hot.h"
#include "record/names.h"
#include "record/nest.h"
#include "record/process.h"
#include "record/symbols.h"
#include "record/warn.h"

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

static NOINLINE const struct name_record *learn(uintptr_t address) {
    char spare[SYMBOL_SPARE_SIZE];
    struct shield shield;
    process_lock(&shield);
    /* The text stays mapped outside the lock, since its module is running this very call. */
    const char *symbol = symbol_at(address, spare);
    process_unlock(&shield);
    const struct name_record *name =
        is_wanted(symbol) ? name_intern(symbol, NAME_SYMBOL) : &excluded;
    process_lock(&shield);
    if (name && !registry_put(&process->functions, address, (void *)name))
        name = NULL;
    process_unlock(&shield);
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
    struct shield shield;
    process_lock(&shield);
    uintptr_t low;
    uintptr_t high;
    while (symbols_drop_unloaded(&low, &high)) {
        registry_forget(&process->functions, low, high);
        STORE(process->unloads, process->unloads + 1);
        threads_interrupt();
    }
    process_unlock(&shield);
}
