/* A JIT's list of its code. The input is read both as a perf map and as a jitdump file. */
#include "support.h"

#include "reader/symbols/generated.h"
#include "store/span.h"

#include <string.h>

static void read_lists(struct arena *arena, void *data) {
    const struct span *input = data;
    struct generated generated = {0};
    generated_add_map(arena, &generated, input->bytes, input->size);
    generated_add_jitdump(arena, &generated, input->bytes, input->size);
    code_index_sort(&generated.by_address);
    for (size_t i = 0; i < MIN(generated.by_address.count, 100); i++) {
        const struct code_span *span = &generated.by_address.items[i];
        const char *name = generated_frame(arena, &generated, span->start).symbol;
        EXPECT(span->end <= span->start || (name && *name));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    EXPECT(accepted(read_lists, &(struct span){(char *)bytes, .size = size}));
    return 0;
}
