/* A comparison in each format. */
#pragma once

#include "profile/comparison.h"
#include "render/terminal.h"

/* Shows `most` rows of each kind, and every one that is slower. 0 shows all. */
void diff_write_text(const struct comparison *comparison, const struct terminal *terminal,
                     size_t most);
void diff_write_csv(const struct comparison *comparison, FILE *stream);
void diff_write_json(const struct comparison *comparison, FILE *stream);
