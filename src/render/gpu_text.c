#include "render/sections.h"

void gpu_write(struct report *report, const struct terminal *terminal) {
    (void)report;
    (void)terminal;
}
