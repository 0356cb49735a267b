/* The sampling triggers that can be typed: "10ms/1s" for a window, and "70%,50%" for thresholds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Reads a duration and an interval, and moves `*list` past them, to NULL after the last pair. */
bool window_parse(const char **list, int64_t window_ns[2]);
bool windows_valid(const char *list);

/* Reads two fractions or percentages, in millionths. */
bool thresholds_parse(const char *text, int64_t thresholds[2]);
bool thresholds_valid(const char *text);
