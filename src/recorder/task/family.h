/* Paths through tasks that start children, and wait for them. */
#pragma once

#include "recorder/task/state/slot.h"

/* Starts a task's path from where the worker's current task is. */
void family_adopt(struct worker *worker, struct task *child);
