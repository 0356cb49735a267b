#include "render/sections.h"

void tasks_write(struct report *report, const struct terminal *terminal) {
    (void)report;
    (void)terminal;
}
