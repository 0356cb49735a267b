#include "render/sections.h"

void render_json_ranks(struct report *report, FILE *stream) {
    (void)report;
    (void)stream;
}
