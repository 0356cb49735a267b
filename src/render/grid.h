/* One table of the text report: names down the left, and aligned columns. */
#pragma once

#include "render/terminal.h"

/* Returns the number of rows that it folded away. */
size_t grid_write(struct report *report, const struct terminal *terminal,
                  const struct table *table);
