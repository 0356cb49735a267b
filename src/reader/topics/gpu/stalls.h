/* The reasons for which a sampled warp can be stalled. */
#pragma once

/* One line on what a reason means. */
const char *gpu_stall_meaning(const char *reason);
