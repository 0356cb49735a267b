/* One pass over the traces. An arrow's events have the id that was recorded, matched or not. */
#pragma once

#include "reader/timeline/clocks.h"
#include "reader/timeline/timeline.h"

/* Under `only_with_arrows`, processes that recorded none are passed over. */
void decode_traces(struct profile *profile, const struct clocks *clocks,
                   const struct selection *selection, const struct visitor *visitor,
                   bool only_with_arrows);
