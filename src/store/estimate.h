/* Reads what an overhead budget adds to a node's record. */
#pragma once

#include "store/image.h"

/* Makes `node`, which was read from the `size` bytes at `record`, hold its estimated total. Any
 * bytes will do. */
void estimate_read(struct image_node *node, const char *record, size_t size);
