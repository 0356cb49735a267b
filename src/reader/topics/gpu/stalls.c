#include "reader/topics/gpu/stalls.h"

#include "base/compiler.h"

#include <string.h>

static const struct {
    const char *reason;
    const char *meaning;
} meanings[] = {
    {"barrier", "waiting for the block's other warps at a barrier; even out their work"},
    {"branch_resolving", "waiting to learn where a branch goes; branch less"},
    {"dispatch_stall", "ready, but held back by a conflict in the dispatcher"},
    {"drain", "finished, and waiting for its last writes to memory"},
    {"imc_miss", "waiting for a constant that was not in the cache"},
    {"lg_throttle", "the queue for global and local memory is full; use fewer, wider accesses"},
    {"long_scoreboard", "waiting for global, local or texture memory; coalesce or reuse loads"},
    {"math_pipe_throttle", "the arithmetic unit that it needs is busy; bound by computation"},
    {"membar", "waiting at a memory fence for earlier accesses to be seen"},
    {"mio_throttle", "the queue for shared memory and special functions is full"},
    {"misc", "held up for some other reason in the hardware"},
    {"no_instructions", "waiting for instructions to be fetched; long code, or very short kernels"},
    {"not_selected", "ready, but another warp was picked; there are warps to spare"},
    {"selected", "issuing an instruction; this is progress, and no stall"},
    {"short_scoreboard",
     "waiting for shared memory or a special function; look for bank conflicts"},
    {"sleeping", "all its threads are asleep, blocked or yielding"},
    {"tex_throttle", "the queue for texture accesses is full"},
    {"wait", "waiting a fixed time for an earlier result; interleave independent work"},
    {"warpgroup_arrive", "waiting for its warp group's matrix instructions"},
};

const char *gpu_stall_meaning(const char *reason) {
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (strcmp(meanings[i].reason, reason) == 0)
            return meanings[i].meaning;
    return "a reason that takt does not know; see Nsight Compute's list of warp states";
}
