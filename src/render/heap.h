/* The heap's peak: a line of the text's footer, and a member of the JSON with a comma before it. */
#pragma once

#include "render/terminal.h"

void heap_write(const struct report *report, const struct terminal *terminal);
void render_json_heap(const struct report *report, FILE *stream);
