/* The tracks of a process that are no threads, such as a GPU's streams. Their spans may overlap
 * and come in any order, so each track has as many rows as it needs. */
#pragma once

#include "reader/timeline/lane.h"

struct span_rows {
    struct lane model; /* What a new row starts as. */
    ARRAY(struct span_row *) rows;
    struct map first_of_track;
};

/* A row of the track that is free from `begin_ns` on. A new one has no serial number yet. */
struct lane *span_row(struct span_rows *rows, uint32_t track, int64_t begin_ns);

void span_rows_finish(struct span_rows *rows);
