/* The terminal as a whole screen, which is given back as it was however the command ends. */
#pragma once

#include "base/arena.h"

#include <stdint.h>

struct screen;

enum {
    KEY_NONE = -1,   /* The time has passed. */
    KEY_REDRAW = -2, /* The screen has changed its size, or has been away. */
    KEY_QUIT = -3,
};

/* Release it with arena_free. */
struct screen *screen_open(struct arena *arena);

int screen_lines(void);

/* Replaces what is shown with these lines. */
void screen_show(const char *text);

/* Waits for a key until this moment of the monotonic clock. */
int screen_wait(struct screen *screen, int64_t until_ns);
