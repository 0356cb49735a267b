#include "render/sections.h"

void ranks_write(struct report *report, const struct terminal *terminal) {
    (void)report;
    (void)terminal;
}
