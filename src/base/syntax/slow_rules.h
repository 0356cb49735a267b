/* Rules of the form "step > 10ms, io* > 2s": which regions count as slow, and from when. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool slow_rules_valid(const char *rules);

/* The least threshold, in nanoseconds, of the rules whose pattern matches `name`, or 0. */
int64_t slow_rules_threshold(const char *rules, const char *name);
