#include "unwind/stacks.h"

#include "base/hash.h"
#include "base/system.h"

static bool add_record(struct stacks *stacks, struct target *target) {
    if (LOAD(target->store->header->full_errno))
        return false;
    struct signal_guard guard;
    signal_guard_lock(&guard, target->lock);
    struct stacks_record *record = store_reserve(target->store, &stacks->chunks,
                                                 (enum record_type)RECORD_STACKS, sizeof *record);
    signal_guard_unlock(&guard, target->lock);
    if (!record)
        return false;
    chunks_publish(&stacks->chunks);
    stacks->record = record;
    return true;
}

/* The child of `parent` that is like `wanted`, or NULL. Past the limit it is made only if it is
 * `needed`. */
static struct stack_entry *child(struct stacks *stacks, struct target *target,
                                 const struct stack_entry *parent, struct stack_entry wanted,
                                 bool needed) {
    wanted.parent = parent ? parent->id : 0;
    uint64_t key = hash_word(hash_word(wanted.address) ^
                             ((uint64_t)(wanted.parent ^ wanted.life) << 32 | wanted.module)) |
                   1;
    struct stack_entry *entry;
    for (; (entry = registry_get(&stacks->entries, key)); key += 2)
        if (entry->parent == wanted.parent && entry->module == wanted.module &&
            entry->address == wanted.address && (parent || entry->life == wanted.life))
            return entry;
    if (!needed && LOAD(target->entry_count) >= target->most_entries)
        return NULL;
    if ((!stacks->record || stacks->record->count == COUNT_OF(stacks->record->entries)) &&
        !add_record(stacks, target))
        return NULL;
    entry = &stacks->record->entries[stacks->record->count];
    wanted.id = FETCH_ADD(target->entry_count, 1) + 1;
    *entry = wanted;
    if (!registry_put(&stacks->entries, key, entry))
        return NULL;
    PUBLISH(stacks->record->count, stacks->record->count + 1);
    return entry;
}

static struct stack_entry frame_at(uint32_t module, uint64_t address) {
    return (struct stack_entry){.module = module, .address = address};
}

static struct stack_entry *next_frame(struct stacks *stacks, struct target *target,
                                      const struct stack_entry *parent, size_t level,
                                      uint32_t module, uint64_t address) {
    struct stack_entry *entry = level < REMEMBERED ? stacks->latest[level] : NULL;
    if (entry && entry->parent == parent->id && entry->module == module &&
        entry->address == address)
        return entry;
    entry = child(stacks, target, parent, frame_at(module, address), false);
    if (level < REMEMBERED)
        stacks->latest[level] = entry;
    return entry;
}

enum stack_outcome stacks_add(struct stacks *stacks, struct target *target,
                              const struct unwinder *unwinder, const struct sample *sample) {
    struct stack_entry top = frame_at(LOAD(target->store->header->generation),
                                      (uint64_t)sample->node << 32 | sample->phase);
    top.life = sample->life;
    struct stack_entry *context = child(stacks, target, NULL, top, true);
    struct stack_entry *entry = context;
    if (entry && unwinder && !unwinder->whole)
        entry = child(stacks, target, entry, frame_at(STACK_PARTIAL, 0), false);
    for (size_t i = unwinder ? unwinder->depth : 0; entry && i-- > 0;)
        entry = next_frame(stacks, target, entry, unwinder->depth - 1 - i,
                           unwinder->frames[i].module, unwinder->frames[i].address);
    enum stack_outcome outcome = entry ? STACK_ADDED : STACK_PAST_LIMIT;
    if (!entry && context && sample->mark != STACK_ORIGIN)
        entry = child(stacks, target, context, frame_at(STACK_OTHER, 0), true);
    if (entry && sample->mark)
        entry = child(stacks, target, entry, frame_at(sample->mark, sample->address), true);
    stacks->added = entry;
    if (!entry)
        return STACK_DROPPED;
    STORE(entry->count, entry->count + sample->weight);
    if (sample->in_kernel)
        STORE(entry->kernel_count, (uint32_t)MIN(entry->kernel_count + sample->weight, UINT32_MAX));
    return outcome;
}

uint16_t stacks_key(const struct unwinder *unwinder, uint64_t wait) {
    enum {
        NEARBY_BITS = 9
    };
    uint64_t key = wait;
    for (size_t i = 0; unwinder && i < unwinder->depth; i++)
        key = (key + (unwinder->frames[i].address >> (i ? 0 : NEARBY_BITS)) +
               ((uint64_t)unwinder->frames[i].module << 40)) *
              GOLDEN_RATIO;
    return (uint16_t)hash_word(key);
}

void stacks_add_history(struct target *target, const struct stack_entry *entry, uint16_t key,
                        int64_t ns, int64_t now_ns) {
    if (!entry || ns < 1000)
        return;
    lock_take(target->lock);
    history_add_stack(&target->history, now_ns - ns, now_ns, entry->id, key, (uint64_t)ns / 1000);
    lock_release(target->lock);
}

void stacks_sign(struct stacks *stacks, int32_t tid) {
    if (stacks->record)
        STORE(stacks->record->tid, tid);
}
