#include "task/ledger.h"

#include "record/names.h"
#include "record/warn.h"
#include "task/kind.h"
#include "task/level.h"
#include "task/pool.h"

/* Copies a record into the profile. If that is full, it goes to private memory, so that listeners
 * and responses go on. Needs the lock. */
static void *put_record(uint32_t type, const void *bytes, size_t size) {
    struct shield shield;
    process_lock(&shield);
    char *record = process_open() ? process_reserve((enum record_type)type, size) : NULL;
    if (record) {
        size_t head = sizeof(struct record);
        memcpy(record + head, (const char *)bytes + head, size - head);
        arena_publish(&process->arena);
    }
    process_unlock(&shield);
    if (record || !process_header())
        return record;
    incident(INCIDENT_NO_SPACE);
    record = pool_carve(size);
    return record ? memcpy(record, bytes, size) : NULL;
}

#define PUT_RECORD(type, record) put_record(type, &(record), sizeof(record))

static void restart_peaks(struct group *group) {
    if (!group || !group->record)
        return;
    for (size_t i = 0; i < TASK_LEVELS; i++)
        STORE(group->record->peaks[i], level_recall(&group->levels[i]));
    PUBLISH(group->record->generation, tasks->generation);
}

static void adopt_generation(void) {
    const struct process_header *header = process_header();
    if (!header || LOAD(header->generation) == tasks->generation)
        return;
    STORE(tasks->generation, LOAD(header->generation));
    restart_peaks(&tasks->all);
    for (size_t i = 0; i < MOST_KINDS && LOAD(kinds[i]); i++)
        restart_peaks(tasks->groups[i]);
}

static void clear_words(void *from, const void *to) {
    for (uint64_t *word = from; (const void *)word < to; word++)
        STORE(*word, 0);
}

void ledger_add_totals(const struct ledger *ledger, uint64_t totals[TOTALS]) {
    const struct task_counts *counts = &ledger->record->counts;
    const uint64_t own[TOTALS] = {LOAD(counts->submitted), LOAD(counts->executed),
                                  LOAD(counts->phases[PHASE_RUNNING].total)};
    for (size_t i = 0; i < TOTALS; i++)
        totals[i] += ledger->before_reset[i] + own[i];
}

static void restart_ledger(struct ledger *ledger) {
    uint64_t totals[TOTALS] = {0};
    ledger_add_totals(ledger, totals);
    memcpy(ledger->before_reset, totals, sizeof totals);
    clear_words(&ledger->record->counts, &ledger->record->counts + 1);
    for (size_t phase = 0; phase < TASK_PHASES; phase++)
        for (size_t block = 0; block < BUCKET_BLOCKS; block++)
            if (ledger->buckets[phase][block])
                clear_words(ledger->buckets[phase][block],
                            ledger->buckets[phase][block] + BLOCK_BUCKETS);
    PUBLISH(ledger->record->generation, tasks->generation);
}

void ledgers_catch_up(struct worker *worker) {
    if (!worker->record || worker->record->generation == LOAD(process_header()->generation))
        return;
    tasks_lock();
    adopt_generation();
    for (struct ledger *ledger = worker->own_ledgers; ledger; ledger = ledger->next_of_worker)
        restart_ledger(ledger);
    clear_words(&worker->record->first, worker->record + 1);
    STORE(worker->record->first, recorder_ticks());
    PUBLISH(worker->record->generation, tasks->generation);
    tasks_unlock();
}

void ledgers_name_worker(struct worker *worker) {
    const struct name_record *name =
        worker->record && worker->name ? name_intern_bounded(worker->name, 0) : NULL;
    if (name)
        STORE(worker->record->name, name->id);
}

bool ledgers_open(struct worker *worker) {
    if (worker->record)
        return true;
    tasks_lock();
    adopt_generation();
    struct task_peaks_record peaks = {.generation = tasks->generation};
    if (!tasks->all.record)
        tasks->all.record = PUT_RECORD(RECORD_TASK_PEAKS, peaks);
    struct task_worker_record record = {
        .number = ++tasks->record_count, .generation = tasks->generation, .id = worker->id};
    if (tasks->all.record)
        worker->record = PUT_RECORD(RECORD_TASK_WORKER, record);
    tasks_unlock();
    ledgers_name_worker(worker);
    return worker->record;
}

struct group *group_of(uint32_t kind) {
    if (!tasks->groups[kind])
        tasks->groups[kind] = pool_carve(sizeof(struct group));
    return tasks->groups[kind];
}

static struct ledger *add_ledger(struct worker *worker, uint32_t kind,
                                 const struct name_record *name) {
    struct group *group = group_of(kind);
    if (group && !group->record) {
        struct task_peaks_record peaks = {.name = name ? name->id : 0,
                                          .generation = tasks->generation};
        group->name = name;
        group->record = PUT_RECORD(RECORD_TASK_PEAKS, peaks);
    }
    struct ledger *ledger = group && group->record ? pool_carve(sizeof *ledger) : NULL;
    if (!ledger)
        return NULL;
    struct task_ledger_record record = {.number = ++tasks->record_count,
                                        .generation = worker->record->generation,
                                        .worker = worker->record->number,
                                        .name = group->record->name};
    if (!(ledger->record = PUT_RECORD(RECORD_TASK_LEDGER, record)))
        return NULL;
    ledger->group = group;
    ledger->key = name_key(kinds[kind]->name);
    for (size_t i = 0; i < TASK_LEVELS; i++) {
        ledger->credits[i].next = group->levels[i].credits;
        group->levels[i].credits = &ledger->credits[i];
    }
    ledger->next_of_kind = group->ledgers;
    ledger->next_of_worker = worker->own_ledgers;
    return group->ledgers = worker->own_ledgers = worker->ledgers[kind] = ledger;
}

struct ledger *ledger_make(struct worker *worker, uint32_t kind) {
    if (!ledgers_open(worker))
        return NULL;
    const struct name_record *name = name_intern(ACQUIRE(kinds[kind])->name, 0);
    if (kind == MOST_KINDS - 1 && incident(INCIDENT_TOO_MANY_PATHS))
        warn(INCIDENT_TOO_MANY_PATHS, "there are over %d kinds of task", MOST_KINDS - 1);
    tasks_lock();
    struct ledger *ledger = add_ledger(worker, kind, name);
    tasks_unlock();
    if (!worker->record->first)
        STORE(worker->record->first, recorder_ticks());
    return ledger;
}

uint64_t *ledger_make_buckets(struct ledger *ledger, enum task_phase phase, size_t block) {
    struct task_buckets_record empty = {
        .ledger = ledger->record->number, .phase = (uint16_t)phase, .block = (uint16_t)block};
    tasks_lock();
    struct task_buckets_record *record = PUT_RECORD(RECORD_TASK_BUCKETS, empty);
    tasks_unlock();
    return ledger->buckets[phase][block] = record ? record->counts : NULL;
}

void takt_tasks_note(const char *text) {
    struct worker *worker = text ? worker_enter() : NULL;
    if (!worker)
        return;
    const struct name_record *name =
        LOAD(recorder.enabled) && ledgers_open(worker) ? name_intern_bounded(text, 0) : NULL;
    if (name && !registry_get(&tasks->notes, name->id)) {
        struct task_note_record note = {.name = name->id};
        tasks_lock();
        registry_put(&tasks->notes, name->id, PUT_RECORD(RECORD_TASK_NOTE, note));
        tasks_unlock();
    }
    worker_leave(worker);
}
