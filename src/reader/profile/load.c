/* Opens one process, and settles its fate, its clock's rate and its last moment. */
#include "reader/profile/profile.h"

#include "reader/profile/estimates.h"
#include "reader/profile/locate.h"

#include <sys/wait.h>

/* Whether `takt run` saw this very process end. */
static bool was_awaited(const struct run_header *run, const struct identity *identity) {
    return run->ended.real_ns && identity->boot == run->owner.boot &&
           identity->pid == run->child_pid;
}

static void set_rate(struct loaded *loaded, const struct anchor *from, const struct anchor *to,
                     double *longest) {
    double ticks = (double)(int64_t)(to->ticks - from->ticks);
    double ns = (double)(int64_t)((uint64_t)to->monotonic_ns - (uint64_t)from->monotonic_ns);
    if (ticks > 0 && ns > *longest) {
        *longest = ns;
        loaded->ns_per_tick = ns / ticks;
    }
}

static void settle(const struct profile *profile, struct loaded *loaded, bool alive) {
    const struct process_header *header = &loaded->image->header;
    const struct run_header *run = &profile->run;
    bool awaited = was_awaited(run, &header->identity) && header->state != PROCESS_REPLACED;
    if (header->state == PROCESS_RUNNING && alive)
        loaded->fate = FATE_RUNNING;
    else if (awaited ? WIFSIGNALED(run->wait_status) : header->state == PROCESS_RUNNING)
        loaded->fate = FATE_KILLED;

    struct anchor last = header->recent[header->latest];
    if (loaded->fate == FATE_RUNNING)
        last = clock_anchor(header->clock);
    else if (loaded->fate == FATE_KILLED && awaited && run->clock == header->clock)
        last = run->ended;

    double longest = 0;
    loaded->ns_per_tick = 1;
    if (header->clock == CLOCK_KIND_COUNTER)
        set_rate(loaded, &header->first, &last, &longest);
    if (header->clock == CLOCK_KIND_COUNTER && longest == 0 && run->clock == header->clock &&
        run->owner.boot == header->identity.boot)
        set_rate(loaded, &run->began, &run->ended, &longest);

    loaded->end_ticks = last.ticks;
    /* A process that was killed while it was blocked has not noted how long it lived. */
    const struct source *watchers = loaded->source->partner;
    if (loaded->fate == FATE_KILLED && watchers && watchers->is_watchers) {
        double later_ns = (double)capped_difference(watchers->seen_ns, last.monotonic_ns);
        loaded->end_ticks += (uint64_t)MAX(whole_number(later_ns / loaded->ns_per_tick), 0);
    }
    FOR_EACH (node, loaded->image->nodes)
        loaded->end_ticks =
            MAX(loaded->end_ticks, (uint64_t)(node->stamp < 0 ? ~node->stamp : node->stamp));
}

static struct loaded *load(struct profile *profile, const struct source *source) {
    struct arena *arena = profile->arena;
    struct loaded *loaded = arena_alloc(arena, 1, sizeof *loaded);
    loaded->source = source;
    bool alive = source->store || (!source->is_gone && identity_alive(&source->identity));
    if (source->store) {
        loaded->image = image_read(arena, source->file, source->store->spans,
                                   ACQUIRE(source->store->span_count), true);
    } else {
        loaded->mapping = locate_data(profile, source);
        const struct span *file = loaded->mapping;
        if (!file || file->size < sizeof(struct process_header))
            return NULL;
        /* A process on another machine may be running too, for all that can be seen from here. */
        struct process_header header;
        reader_copy(&header, file->bytes, sizeof header);
        bool unseen = header.state == PROCESS_RUNNING && header.identity.boot != identity_boot();
        bool copied = header.copied && file->size >= header.size;
        loaded->image = image_read(arena, source->file, file, 1, alive || unseen || copied);
    }
    settle(profile, loaded, alive);
    estimates_settle(arena, loaded);
    loaded->names = arena_alloc(arena, loaded->image->names.count, sizeof *loaded->names);
    memset(loaded->names, 0xff, loaded->image->names.count * sizeof *loaded->names);
    return loaded;
}

static void close_unused(struct profile *profile) {
    for (struct loaded **link = &profile->open, *loaded; (loaded = *link);) {
        if (loaded->users) {
            link = &loaded->next;
            continue;
        }
        *link = loaded->next;
        image_free(loaded->image);
        arena_free(loaded->mapping);
        arena_free(loaded->calls);
        arena_free(loaded->names);
        arena_free(loaded);
    }
}

struct loaded *profile_load(struct profile *profile, const struct source *source) {
    struct loaded *loaded = profile->open;
    while (loaded && loaded->source != source)
        loaded = loaded->next;
    if (!loaded) {
        close_unused(profile);
        if (!(loaded = load(profile, source)))
            return NULL;
        loaded->next = profile->open;
        profile->open = loaded;
    }
    loaded->users++;
    return loaded;
}

void profile_unload(struct loaded *loaded) {
    loaded->users--;
}
