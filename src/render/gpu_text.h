/* What the two halves of the GPU's text section share. */
#pragma once

#include "profile/gpu.h"
#include "render/terminal.h"
#include "render/units.h"

struct gpu_writer {
    const struct report *report;
    const struct gpu *gpu;
    const char *const *names;
    const struct terminal *terminal;
    FILE *stream;
};

enum {
    GPU_SHARE_WIDTH = 18
};

/* A percentage and its bar. Returns how many blanks would fill GPU_SHARE_WIDTH. */
int gpu_put_share(const struct gpu_writer *writer, double part, double whole);

void gpu_put_title(const struct gpu_writer *writer, const char *title, const char *name);

/* How wide names may be, on a line that has `used` other columns. */
int gpu_name_room(const struct gpu_writer *writer, int used);

void gpu_write_samples(const struct gpu_writer *writer);

#define GPU_COUNT(count) (readable((double)(count), UNIT_COUNT, false).text)
#define GPU_TIME(ns, aligned) (readable((double)(ns) / 1e9, UNIT_TIME, aligned).text)
