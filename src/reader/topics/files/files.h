/* What --io has counted for each file. */
#pragma once

#include "reader/report/report.h"
#include "store/io.h"

struct file_row {
    int64_t total_ns;
    int64_t ns[IO_CALLS];
    int64_t calls[IO_CALLS];
    int64_t bytes[IO_WRITE + 1];
    int64_t sizes[IO_WRITE + 1][SIZE_CLASSES];
    int64_t rank_count;
    int64_t most_ns[IO_CALLS]; /* In any one process. */
    int64_t most_written;      /* By one rank, */
    int64_t writer;            /* which this is, */
    int64_t writer_ns;         /* in this time. */
    rank_ranges ranks;         /* Those of this report's own processes. */
};

void files_find(struct report *report, const struct table *files);
