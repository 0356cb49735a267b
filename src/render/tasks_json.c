#include "render/sections.h"

void render_json_tasks(struct report *report, FILE *stream) {
    (void)report;
    fputs(",\n  \"tasks\": {\"critical_path_ns\": 0, \"kinds\": []}", stream);
}
