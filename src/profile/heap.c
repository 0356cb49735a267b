#include "profile/heap.h"

#include "store/aside.h"
#include "store/heap.h"

static void note_peak(struct profile *profile, struct loaded *loaded,
                      const struct heap_record *record, struct heap_peak *peak) {
    const struct image *image = loaded->image;
    const struct image_node *nodes = image->nodes.items;
    uint32_t at = image_find_node(image, record->node);
    job_free(peak->path.items);
    *peak =
        (struct heap_peak){true, MAX(record->peak, 0), image->header.identity.pid,
                           loaded->source->rank, .path.count = at == NONE ? 0 : nodes[at].depth};
    ARRAY_RESERVE(profile->job, peak->path, peak->path.count);
    for (; at != NONE && nodes[at].depth; at = nodes[at].above)
        if (nodes[at].kind != NODE_LINK) {
            uint32_t name = profile_name(profile, loaded, &nodes[at]);
            peak->path.items[nodes[at].depth - 1] = profile->names.items[name];
        }
}

struct heap_peak heap_peak_of(struct profile *profile) {
    struct heap_peak peak = {0};
    FOR_EACH (source, profile->sources) {
        struct loaded *loaded = profile_load_with(profile, source, RECORD_HEAP);
        if (!loaded)
            continue;
        FOR_EACH (aside, loaded->image->asides) {
            struct heap_record record;
            if (aside->type != RECORD_HEAP)
                continue;
            aside_copy(loaded->image, aside, &record, sizeof record);
            if (record.generation == loaded->image->header.generation &&
                (!peak.known || record.peak > peak.bytes))
                note_peak(profile, loaded, &record, &peak);
        }
        profile_unload(profile, loaded);
    }
    return peak;
}
