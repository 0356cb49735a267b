#include "sample/stacks.h"

#include "base/hash.h"
#include "record/process.h"
#include "record/warn.h"
#include "sample/state.h"

#include <inttypes.h>

static bool add_record(struct stacks *stacks) {
    struct stacks_record *record =
        process_reserve_in(&stacks->arena, (enum record_type)RECORD_STACKS, sizeof *record);
    if (!record)
        return false;
    arena_publish(&stacks->arena);
    stacks->record = record;
    return true;
}

/* The child of `parent`, or NULL. Past the limit it is made only if it is `needed`. */
static struct stack_entry *child(struct stacks *stacks, const struct stack_entry *parent,
                                 uint32_t module, uint64_t address, bool needed) {
    uint32_t above = parent ? parent->id : 0;
    uint64_t key = hash_word(hash_word(address) ^ ((uint64_t)above << 32 | module)) | 1;
    struct stack_entry *entry;
    for (; (entry = registry_get(&stacks->entries, key)); key += 2)
        if (entry->parent == above && entry->module == module && entry->address == address)
            return entry;
    if (!needed && LOAD(sampling->entry_count) >= recorder.settings.max_stacks)
        return NULL;
    if ((!stacks->record || stacks->record->count == COUNT_OF(stacks->record->entries)) &&
        !add_record(stacks))
        return NULL;
    entry = &stacks->record->entries[stacks->record->count];
    *entry = (struct stack_entry){FETCH_ADD(sampling->entry_count, 1) + 1, above, module,
                                  .address = address};
    if (!registry_put(&stacks->entries, key, entry))
        return NULL;
    PUBLISH(stacks->record->count, stacks->record->count + 1);
    return entry;
}

static struct stack_entry *next_frame(struct stacks *stacks, const struct stack_entry *parent,
                                      size_t level, uint32_t module, uint64_t address) {
    struct stack_entry *entry = level < REMEMBERED ? stacks->latest[level] : NULL;
    if (entry && entry->parent == parent->id && entry->module == module &&
        entry->address == address)
        return entry;
    entry = child(stacks, parent, module, address, false);
    if (level < REMEMBERED)
        stacks->latest[level] = entry;
    return entry;
}

void stacks_add(struct stacks *stacks, const struct unwinder *unwinder, uint32_t node,
                uint32_t phase, uint64_t weight) {
    struct process_header *header = process->store.header;
    struct stack_entry *context =
        child(stacks, NULL, LOAD(header->generation), (uint64_t)node << 32 | phase, true);
    struct stack_entry *entry = context;
    if (entry && !unwinder->whole)
        entry = child(stacks, entry, STACK_PARTIAL, 0, false);
    for (size_t i = unwinder->depth; entry && i-- > 0;)
        entry = next_frame(stacks, entry, unwinder->depth - 1 - i, unwinder->frames[i].module,
                           unwinder->frames[i].address);
    if (!entry && context && (entry = child(stacks, context, STACK_OTHER, 0, true)) &&
        incidents(INCIDENT_TOO_MANY_STACKS, weight) && !LOAD(header->full_errno))
        warn(INCIDENT_TOO_MANY_STACKS,
             "the stacks have over %" PRId64 " frames in all (TAKT_MAX_STACKS)",
             recorder.settings.max_stacks);
    if (entry)
        STORE(entry->count, entry->count + weight);
    else
        incidents(INCIDENT_SAMPLE_DROPPED, weight);
}
