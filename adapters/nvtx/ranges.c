/* Pushed ranges, which nest on a thread within each domain, and started ones, which need not. */
#include "nvtx.h"

#include "recorder/adapter_api/interval.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

/* Ranges that never end must not take memory without bound. */
enum {
    MOST_OPEN = 1 << 20,
    FAILED = -1
};

struct pushed {
    const char *domain;
    char *name;
    int level;
};

struct stack {
    struct pushed *items;
    size_t count, room;
    size_t untracked;
};

struct started {
    struct adapter_interval interval;
    char *name; /* NULL in a spare slot. */
    uint32_t uses;
    uint32_t next_spare;
};

static _Thread_local struct stack stack;
static pthread_key_t stack_key;
static bool has_key;

/* An id is a slot's number, from 1 up, and how often that slot was used before. */
static struct {
    struct started *items;
    size_t count, room;
    uint32_t spare;
} slots;

/* Makes room for one more item. */
static bool grow(void *array, size_t count, size_t *room, size_t size) {
    if (count < *room)
        return true;
    size_t wanted = count ? 2 * count : 16;
    void *items = count < MOST_OPEN ? realloc(*(void **)array, wanted * size) : NULL;
    if (items) {
        *(void **)array = items;
        *room = wanted;
    }
    return items;
}

static void free_stack(void *unused) {
    (void)unused;
    OWN_WORK();
    while (stack.count)
        free(stack.items[--stack.count].name);
    free(stack.items);
    stack = (struct stack){0};
}

__attribute__((constructor)) static void make_key(void) {
    has_key = pthread_key_create(&stack_key, free_stack) == 0;
}

static struct pushed *innermost(const char *domain) {
    for (size_t i = stack.count; i-- > 0;)
        if (stack.items[i].domain == domain)
            return &stack.items[i];
    return NULL;
}

static void note_untracked(void) {
    takt_adapter_incidents(INCIDENT_UNTRACKED, 1, "too many NVTX ranges are open at once");
}

int range_push(const char *domain, struct message message) {
    OWN_WORK();
    if (!stack.items && has_key)
        pthread_setspecific(stack_key, &stack);
    bool fits =
        !stack.untracked && grow(&stack.items, stack.count, &stack.room, sizeof *stack.items);
    char *name = fits ? name_make(domain, message) : NULL;
    if (!name) {
        stack.untracked++;
        note_untracked();
        return FAILED;
    }
    const struct pushed *outer = innermost(domain);
    int level = outer ? outer->level + 1 : 0;
    stack.items[stack.count++] = (struct pushed){domain, name, level};
    takt_begin(name);
    return level;
}

int range_pop(const char *domain) {
    OWN_WORK();
    if (stack.untracked) {
        stack.untracked--;
        return FAILED;
    }
    struct pushed *range = innermost(domain);
    if (!range) {
        takt_adapter_incidents(INCIDENT_STRAY_END, 1,
                               "an NVTX range was popped, and none was open");
        return FAILED;
    }
    /* Other domains' ranges may outlast this one. They go on as new calls, one level up. */
    int level = range->level;
    struct pushed *last = &stack.items[--stack.count];
    for (size_t i = (size_t)(last - range) + 1; i-- > 0;)
        takt_end(range[i].name);
    char *name = range->name;
    for (; range < last; range++) {
        takt_begin(range[1].name);
        *range = range[1];
    }
    free(name);
    return level;
}

/* Under the lock. Returns a slot's number, or 0. */
static uint32_t take_slot(void) {
    uint32_t number = slots.spare;
    if (number) {
        slots.spare = slots.items[number - 1].next_spare;
    } else if (grow(&slots.items, slots.count, &slots.room, sizeof *slots.items)) {
        slots.items[slots.count] = (struct started){0};
        number = (uint32_t)++slots.count;
    }
    return number;
}

uint64_t range_start(const char *domain, struct message message) {
    OWN_WORK();
    char *name = name_make(domain, message);
    struct adapter_interval interval = takt_adapter_interval_begin();
    shared_lock();
    uint64_t id = name ? take_slot() : 0;
    if (id) {
        struct started *slot = &slots.items[id - 1];
        slot->interval = interval;
        slot->name = name;
        id |= (uint64_t)slot->uses << 32;
    }
    shared_unlock();
    if (!id) {
        free(name);
        note_untracked();
    }
    return id;
}

void range_end(uint64_t id) {
    if (!id) /* NVTX's null range. */
        return;
    OWN_WORK();
    uint32_t number = (uint32_t)id;
    struct started range = {0};
    shared_lock();
    struct started *slot = number && number <= slots.count ? &slots.items[number - 1] : NULL;
    if (slot && slot->name && slot->uses == id >> 32) {
        range = *slot;
        *slot = (struct started){.uses = range.uses + 1, .next_spare = slots.spare};
        slots.spare = number;
    }
    shared_unlock();
    if (range.name)
        takt_adapter_interval_end(&range.interval, range.name, "NVTX ranges");
    else
        takt_adapter_incidents(INCIDENT_STRAY_END, 1, "an NVTX range was ended, and was not open");
    free(range.name);
}

/* A forked child leaves its parent's ranges to the parent. */
__attribute__((destructor)) static void count_unended(void) {
    size_t count = 0;
    shared_lock();
    for (size_t i = 0; i < slots.count; i++)
        count += slots.items[i].name && slots.items[i].interval.pid == getpid();
    shared_unlock();
    if (count)
        takt_adapter_warn("NVTX ranges that were started and never ended are not shown: %zu",
                          count);
}
