#include "watcher/places.h"

#include "watcher/machine.h"

#include <sched.h>

enum {
    FIRST_NS = 50000000, /* Of the time that a thread has run, or wanted to. */
    LONGEST_GAP_NS = 2000000000,
    GAPS_PER_AGE = 3,
};

static int64_t next_after(int64_t age_ns) {
    return age_ns + MIN(MAX(age_ns / GAPS_PER_AGE, FIRST_NS), LONGEST_GAP_NS);
}

static void *add_record(struct watch_file *file, uint32_t type, size_t size) {
    void *record = store_reserve(&file->store, &file->chunks, (enum record_type)type, size);
    if (record)
        chunks_publish(&file->chunks);
    return record;
}

static void follow_machine(struct watched *process, int64_t now_ns) {
    struct watch_file *file = process->file;
    const struct machine_record *first = &file->first_machine;
    if (file->machine && now_ns - first->elapsed_ns < next_after(file->machine->elapsed_ns))
        return;
    struct machine_record now;
    machine_read(process->identity.pid, &now);
    if (!file->machine)
        file->first_machine = now;
    if (!file->machine && !(file->machine = add_record(file, RECORD_MACHINE, sizeof now)))
        return;
    if (now.cgroup != first->cgroup)
        file->first_machine = now;
    now.record = file->machine->record;
    now.elapsed_ns -= first->elapsed_ns;
    now.busy_ns -= first->busy_ns;
    now.throttled_ns -= first->throttled_ns;
    *file->machine = now;
}

/* Threads that share their totals share this too. */
static struct place_record *place_of(struct watch_file *file, uint32_t life) {
    struct place_record *place = registry_get(&file->places, life);
    if (!place && (place = add_record(file, RECORD_PLACE, sizeof *place))) {
        place->cpu = -1;
        registry_put(&file->places, life, place);
    }
    return place;
}

void place_look(struct watched *process, struct watched_thread *thread) {
    int64_t wanted_ns = thread->clocks.run_ns - thread->first.run_ns + thread->clocks.ready_ns -
                        thread->first.ready_ns;
    if (wanted_ns < next_after(thread->placed_ns) || !recording_header(&process->recording))
        return;
    thread->placed_ns = wanted_ns;
    struct place_record *place =
        process_store(process, thread) ? place_of(process->file, thread->record->id) : NULL;
    uint64_t allowed[COUNT_OF(place->allowed)];
    if (!place || sched_getaffinity(thread->task.tid, sizeof allowed, (cpu_set_t *)allowed) != 0)
        return;
    task_read_status(&thread->task);
    if (!thread->task.state)
        return;
    if (place->cpu != thread->task.cpu) {
        place->cpu = thread->task.cpu;
        place->core = machine_core_of(place->cpu);
        place->numa_node = machine_numa_node_of(place->cpu);
    }
    place->migrations = task_read_migrations(&thread->task);
    memcpy(place->allowed, allowed, sizeof allowed);
    PUBLISH(place->life, thread->record->id);
    follow_machine(process, thread->looked_ns);
}
