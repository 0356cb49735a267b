#include "openmp/longest.h"

void longest_add(struct longest *longest, const struct adapter_chain *chain) {
    if (chain->ticks <= LOAD(longest->ticks))
        return;
    longest_lock(longest);
    chain_keep(&longest->chain, chain);
    STORE(longest->ticks, longest->chain.ticks);
    PUBLISH(longest->is_locked, false);
}
