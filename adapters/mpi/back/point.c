#include "mpi/back/point.h"

#include "base/hash.h"

void trace_message(bool sends, struct route route, int tag) {
    if (route.peer >= 0 && route.peer < LOAD(world.size))
        takt_adapter_message(sends, route.peer, route.id + hash_word((uint32_t)tag));
}
