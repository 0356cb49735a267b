/* The call stack of a failure, for a request that asks for it. */
#include "base/elf/demangle.h"
#include "recorder/process/symbols.h"
#include "recorder/task/requests/extra.h"
#include "recorder/task/requests/measurement.h"

#include <execinfo.h>

enum {
    OWN_FRAMES = 8 /* More than takt has above its caller. */
};

static bool add_name(struct worker *worker, struct buffer *list, uintptr_t address) {
    char spare[SYMBOL_SPARE_SIZE];
    char symbol[DEMANGLED_SIZE];
    struct signal_guard guard;
    process_lock(&guard);
    /* A return address may be just past the end of its function. */
    *stpncpy(symbol, symbol_around(address - 1, spare), sizeof symbol - 1) = 0;
    process_unlock(&guard);
    char plain[DEMANGLED_SIZE];
    const char *name = demangle(symbol, plain);
    return buffer_append(worker, list, name, strlen(name) + 1);
}

void extra_backtrace(struct worker *worker, struct task *task, const void *caller) {
    if (!takt_collection_wants(&task->extra->collection, TAKT_MEASURE_BACKTRACE))
        return;
    void *frames[MOST_BACKTRACE_FRAMES + OWN_FRAMES];
    int saved_errno = errno;
    int depth = backtrace(frames, COUNT_OF(frames));
    errno = saved_errno;
    int first = 0;
    while (first < depth && frames[first] != caller)
        first++;
    if (first == depth) {
        frames[first = 0] = (void *)caller;
        depth = 1;
    }
    uint64_t count = (uint64_t)MIN(depth - first, MOST_BACKTRACE_FRAMES);
    struct buffer *list = &task->extra->lists[LIST_BACKTRACE];
    task->extra->has_lists = true;
    bool whole = buffer_append(worker, list, &count, sizeof count) &&
                 buffer_append(worker, list, frames + first, count * sizeof *frames);
    for (uint64_t i = 0; whole && i < count; i++)
        whole = add_name(worker, list, (uintptr_t)frames[(uint64_t)first + i]);
    if (whole)
        measure(worker, task, AT_FAULT);
    else
        task_no_memory();
}
