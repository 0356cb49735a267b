/* How the kernels are launched. The table is larger than any GPU's cache. */
#pragma once

enum {
    BLOCKS = 1024,
    THREADS = 256,
    TABLE_WORDS = 1 << 27
};
