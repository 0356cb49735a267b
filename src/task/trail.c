#include "task/trail.h"

/* Each part of an outcome is in another plane, so that only the planes in use take memory. */
static struct path_part *part_of(const struct outcome *outcome, size_t plane) {
    return &tasks->parts[plane * (tasks->outcome_mask + 1) + (size_t)(outcome - tasks->outcomes)];
}

bool path_set_up(void) {
    /* Twice the reach, because workers take serial numbers in blocks, and use them out of turn. */
    size_t count = 2048;
    while (count < 2 * (size_t)recorder.settings.task_reach)
        count *= 2;
    tasks->outcomes = pages_get_unforked(
        count * (sizeof *tasks->outcomes + (PATH_PARTS + 1) * sizeof *tasks->parts));
    if (!tasks->outcomes)
        return false;
    tasks->parts = (struct path_part *)(tasks->outcomes + count);
    tasks->outcome_mask = count - 1;
    slots_set_up();
    return true;
}

static size_t size_of(const struct adapter_trail *trail) {
    return offsetof(struct adapter_trail, parts) + trail->count * sizeof *trail->parts;
}

bool trail_counts(const struct adapter_trail *trail) {
    const struct process_header *header = process_header();
    return !LOAD(header->generation) || trail->ended > LOAD(header->began_ticks);
}

void trail_copy(struct adapter_trail *to, const struct adapter_trail *from) {
    if (from && trail_counts(from))
        memcpy(to, from, size_of(from));
    else
        to->ticks = to->ended = to->last = to->count = 0;
}

static struct path_part *part_named(struct adapter_trail *trail, uint32_t name) {
    for (size_t i = 0; i < trail->count; i++)
        if (trail->parts[i].name == name)
            return &trail->parts[i];
    return NULL;
}

static void absorb(struct adapter_trail *trail, struct path_part part) {
    struct path_part *same = part_named(trail, part.name);
    if (!same)
        *(same = &trail->parts[trail->count++]) = (struct path_part){.name = part.name};
    same->tasks += MIN(part.tasks, UINT32_MAX - same->tasks);
    same->ticks += part.ticks;
}

void trail_add(struct adapter_trail *trail, struct path_part part) {
    trail->ticks += part.ticks;
    size_t named = trail->count - (part_named(trail, 0) != NULL);
    if (named == PATH_PARTS - 1 && part.name && !part_named(trail, part.name)) {
        struct path_part *shortest = &part;
        for (size_t i = 0; i < trail->count; i++)
            if (trail->parts[i].name && trail->parts[i].ticks < shortest->ticks)
                shortest = &trail->parts[i];
        struct path_part folded = {0, shortest->tasks, shortest->ticks};
        *shortest = part;
        part = folded;
    }
    absorb(trail, part);
}

void trail_keep(struct worker *worker, struct adapter_trail **kept,
                const struct adapter_trail *trail) {
    void *copy = block_get(worker, size_of(trail));
    if (!copy) {
        task_no_memory();
        return;
    }
    block_put(worker, *kept);
    *kept = memcpy(copy, trail, size_of(trail));
}

void trail_store(struct outcome *outcome, const struct adapter_trail *trail, uint64_t id) {
    bool alone = trail->count == 1 && trail->parts[0].tasks == 1;
    outcome->id = id;
    outcome->ticks = trail->ticks;
    outcome->ended = trail->ended;
    outcome->name = alone ? trail->parts[0].name : 0;
    outcome->part_count = alone ? 0 : (uint8_t)trail->count;
    for (size_t i = 0; i < outcome->part_count; i++)
        *part_of(outcome, i) = trail->parts[i];
    outcome->relayed = trail->last != id;
    if (outcome->relayed)
        part_of(outcome, PATH_PARTS)->ticks = trail->last;
}

void trail_load(const struct outcome *outcome, struct adapter_trail *trail) {
    trail->ticks = outcome->ticks;
    trail->ended = outcome->ended;
    trail->last = outcome->relayed ? part_of(outcome, PATH_PARTS)->ticks : outcome->id;
    trail->count = outcome->part_count ? outcome->part_count : trail->last != 0;
    trail->parts[0] = (struct path_part){outcome->name, 1, outcome->ticks};
    for (size_t i = 0; i < outcome->part_count; i++)
        trail->parts[i] = *part_of(outcome, i);
}

void trail_record(struct worker *worker, const struct adapter_trail *trail) {
    struct task_worker_record *record = worker->record;
    if (trail->ticks <= record->path_ticks)
        return;
    for (size_t i = 0; i < trail->count; i++) {
        STORE(record->path[i].name, trail->parts[i].name);
        STORE(record->path[i].tasks, trail->parts[i].tasks);
        STORE(record->path[i].ticks, trail->parts[i].ticks);
    }
    STORE(record->path_count, trail->count);
    STORE(record->path_ticks, trail->ticks);
}
