#include "render/sections.h"

void render_json_gpu(struct report *report, FILE *stream) {
    (void)report;
    (void)stream;
}
