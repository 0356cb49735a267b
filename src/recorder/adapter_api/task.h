/* What adapters may know of tasks beyond the public calls.
 *
 * An adapter that works out dependencies itself keeps the chains that later tasks may need, such
 * as that of a datum's latest writer. Then none is ever out of reach. */
#pragma once

#include "base/compiler.h"
#include "store/tasks.h"

#include <takt/task.h>

/* The longest path that ends with a task. All zero is none. Only `count` parts are set. */
struct adapter_chain {
    uint64_t ticks;
    uint64_t ended;
    uint64_t last; /* The id of its last task with a body, or 0. */
    uint64_t count;
    struct path_part parts[PATH_PARTS];
};

/* The chain of a task that has ended and not completed, and otherwise none. */
EXPORT void takt_adapter_task_chain(const takt_task *task, struct adapter_chain *chain);

/* takt_task_after for the task that the chain ends with. One with only `last` just draws an arrow.
 */
EXPORT void takt_adapter_task_follow(takt_task *task, const struct adapter_chain *chain);
