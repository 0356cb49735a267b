#include "reader/topics/sites/open_call.h"

#include "store/optional.h"

#include <string.h>

/* A loop of tests is a wait if it is still going, and spends this much of its time in them. */
#define LEAST_POLLING 0.2
#define LONGEST_POLL_GAP_NS 1e9

static int64_t since(const struct loaded *loaded, uint64_t ticks) {
    return ticks < loaded->end_ticks ? loaded_ns(loaded, (double)(loaded->end_ticks - ticks)) : 0;
}

static bool find_site(const struct image *image, uint32_t id, struct mpi_site_record *site) {
    FOR_EACH (optional, image->optionals) {
        if (optional->type != RECORD_MPI_SITE)
            continue;
        optional_copy(image, optional, site, sizeof *site);
        if (site->id == id)
            return map_get(&image->name_ids, site->name) != NONE;
    }
    return false;
}

static int64_t time_in_mpi(struct loaded *loaded, int32_t tid) {
    const struct image_node *nodes = loaded->image->nodes.items;
    FOR_EACH (thread, loaded->image->threads) {
        if (thread->tid != tid || thread->stale)
            continue;
        for (uint32_t at = thread->last_node; at != NONE; at = nodes[at].previous)
            if (nodes[at].stamp < 0 && !nodes[at].open_untimed &&
                loaded_call_kind(loaded, &nodes[at]) != CALL_PLAIN &&
                *loaded->image->names.items[nodes[at].name].text != '(')
                return since(loaded, (uint64_t)~nodes[at].stamp);
    }
    return 0;
}

struct open_call open_call_of(struct profile *profile, struct loaded *loaded,
                              const struct optional_record *optional) {
    const struct image *image = loaded->image;
    struct mpi_thread_record record;
    optional_copy(image, optional, &record, sizeof record);
    struct open_call call = {record.tid, .longest_ns = loaded_ns(loaded, (double)record.longest),
                             since(loaded, record.ended)};
    int64_t open_ns = record.tid ? time_in_mpi(loaded, record.tid) : 0;
    int64_t polling_ns = record.tid && record.poll_began ? since(loaded, record.poll_began) : 0;
    call.is_polling =
        polling_ns && (double)call.quiet_ns < LONGEST_POLL_GAP_NS &&
        (double)loaded_ns(loaded, (double)record.poll_total) >= LEAST_POLLING * (double)polling_ns;
    if ((!open_ns && !call.is_polling) || !find_site(image, record.site, &call.site))
        return call;
    call.ns = call.is_polling ? polling_ns : open_ns;
    uint32_t name = profile_text(profile, loaded, map_get(&image->name_ids, call.site.name));
    call.name = profile->names.items[name];
    /* A test's partner stands until the next call has its own. */
    call.partner_count = MAX(record.partner_count, call.is_polling);
    memcpy(call.partners, record.partners,
           MIN(call.partner_count, MOST_PARTNERS) * sizeof *call.partners);
    return call;
}
