#include "recorder/task/requests/measurement.h"

#include "recorder/hardware/hardware.h"
#include "recorder/task/state/ticks.h"

#include <sched.h>

struct measurement;

/* A value on its way. `bytes` points at `words` unless a source says otherwise. */
struct reading {
    struct worker *worker;
    const struct task *task;
    const struct measurement *row;
    enum moment moment;
    const void *bytes;
    size_t size;
    int64_t words[8];
};

struct measurement {
    const char *name;
    uint8_t moments;                         /* A bit for each enum moment. */
    bool (*source)(struct reading *reading); /* False if the value is absent. */
    uint8_t head;                            /* The size of the fixed part. */
    uint8_t item;                            /* That of each item after it, or 0 for none. */
    uint8_t first;                           /* Its first hardware field, or its enum list. */
};

#define WORDS(reading, ...)                                                                        \
    (memcpy((reading)->words, (const int64_t[]){__VA_ARGS__},                                      \
            sizeof(const int64_t[]){__VA_ARGS__}),                                                 \
     true)

static int64_t moment_ns(const struct reading *reading, uint64_t ticks) {
    return ticks_moment_ns(reading->worker, ticks);
}

static bool abnormal(struct reading *reading) {
    const struct task_error *error = reading->task->error;
    if (error) {
        /* An interruption has become an early end since it was asked for. */
        reading->task->error->value.result = reading->task->result;
        reading->bytes = &error->value;
        reading->size = error->size;
    }
    return error;
}

static bool status(struct reading *reading) {
    int64_t fast_step =
        reading->moment == AT_COMPLETION ? TAKT_STATUS_COMPLETED : TAKT_ALLOCATION_DESTROYED;
    return abnormal(reading) ||
           WORDS(reading, reading->task->result ? reading->task->result : fast_step, 0);
}

static bool timeline(struct reading *reading) {
    const struct task *task = reading->task;
    uint64_t ended = task->result == TAKT_STATUS_TERMINATED_EARLY ? 0 : task->ended;
    return WORDS(reading, moment_ns(reading, task->created), moment_ns(reading, task->readied),
                 moment_ns(reading, task->started), moment_ns(reading, ended),
                 moment_ns(reading, task->extra->completed));
}

static bool gpu_timeline(struct reading *reading) {
    const takt_gpu_timeline_value *gpu = &reading->task->extra->gpu;
    int64_t origin = process->store.header->first.monotonic_ns;
    return WORDS(reading,
                 gpu->start_ns == TAKT_TIME_UNSET ? TAKT_TIME_UNSET : gpu->start_ns - origin,
                 gpu->end_ns == TAKT_TIME_UNSET ? TAKT_TIME_UNSET : gpu->end_ns - origin);
}

static bool list(struct reading *reading) {
    const struct buffer *buffer = &reading->task->extra->lists[reading->row->first];
    reading->bytes = buffer->bytes;
    reading->size = buffer->used;
    return true;
}

static bool filled_list(struct reading *reading) {
    return list(reading) && reading->size;
}

static bool copy_list(struct reading *reading) {
    return reading->task->extra->is_copy && list(reading);
}

static bool processor(struct reading *reading) {
    int saved_errno = errno;
    int cpu = sched_getcpu();
    errno = saved_errno;
    return WORDS(reading, LOAD(reading->worker->id), cpu);
}

static bool copy_memory(struct reading *reading) {
    reading->bytes = &reading->task->extra->memory;
    return reading->task->extra->is_copy;
}

static bool finish_event(struct reading *reading) {
    return WORDS(reading, (int64_t)reading->task->id);
}

static bool forecast(struct reading *reading) {
    return WORDS(reading, reading->moment == AT_DECISION);
}

static bool allocation_timeline(struct reading *reading) {
    const struct task *task = reading->task;
    return WORDS(reading, (int64_t)task->id, moment_ns(reading, task->created),
                 moment_ns(reading, task->readied), moment_ns(reading, task->extra->completed));
}

static bool allocation_memory(struct reading *reading) {
    const takt_copy_memory_value *memory = &reading->task->extra->memory;
    return WORDS(reading, (int64_t)reading->task->id, (int64_t)memory->target,
                 (int64_t)memory->bytes);
}

static unsigned field_count(const struct measurement *row) {
    return row->head / (unsigned)sizeof(int64_t) - 1;
}

static bool hardware(struct reading *reading) {
    const struct hardware_tally *tally = reading->task->extra->tally;
    unsigned count = field_count(reading->row);
    bool scaled = false;
    bool any = false;
    for (unsigned i = 0; tally && i < count; i++) {
        reading->words[i] = hardware_result(tally, reading->row->first + i, &scaled);
        any |= reading->words[i] >= 0;
    }
    reading->words[count] = scaled;
    return any;
}

#define AT(moment) (1 << AT_##moment)
#define STATUS_VALUE sizeof(takt_status_value), 1, 0
#define FIXED(type) sizeof(type), 0, 0
#define LIST(type, which) 0, sizeof(type), which
#define COUNTS(type, first) AT(RETURN), hardware, sizeof(type), 0, HARDWARE_##first

static const struct measurement table[BUILT_IN_IDS] = {
    [TAKT_MEASURE_STATUS] = {"status", AT(COMPLETION), status, STATUS_VALUE},
    [TAKT_MEASURE_ABNORMAL_STATUS] = {"abnormal_status", AT(COMPLETION), abnormal, STATUS_VALUE},
    [TAKT_MEASURE_BACKTRACE] = {"backtrace", AT(FAULT), filled_list, sizeof(takt_backtrace_value),
                                1, LIST_BACKTRACE},
    [TAKT_MEASURE_TIMELINE] = {"timeline", AT(COMPLETION), timeline, FIXED(takt_timeline_value)},
    [TAKT_MEASURE_WAITS] = {"waits", AT(COMPLETION), list, LIST(takt_wait_value, LIST_WAITS)},
    [TAKT_MEASURE_PROCESSOR] = {"processor", AT(START), processor, FIXED(takt_processor_value)},
    [TAKT_MEASURE_COPY_MEMORY] = {"copy_memory", AT(COMPLETION), copy_memory,
                                  FIXED(takt_copy_memory_value)},
    [TAKT_MEASURE_ALLOCATION_STATUS] = {"allocation_status", AT(DEALLOCATION) | AT(FAILURE), status,
                                        STATUS_VALUE},
    [TAKT_MEASURE_ALLOCATION_ABNORMAL] = {"allocation_abnormal", AT(FAILURE), abnormal,
                                          STATUS_VALUE},
    [TAKT_MEASURE_ALLOCATION_RESULT] = {"allocation_result", AT(DECISION) | AT(FAILURE), forecast,
                                        FIXED(int64_t)},
    [TAKT_MEASURE_ALLOCATION_TIMELINE] = {"allocation_timeline", AT(DEALLOCATION),
                                          allocation_timeline,
                                          FIXED(takt_allocation_timeline_value)},
    [TAKT_MEASURE_ALLOCATION_MEMORY] = {"allocation_memory", AT(ALLOCATION), allocation_memory,
                                        FIXED(takt_allocation_memory_value)},
    [TAKT_MEASURE_CACHE_L1I] = {"cache_l1i", COUNTS(takt_cache_value, L1I_ACCESSES)},
    [TAKT_MEASURE_CACHE_L1D] = {"cache_l1d", COUNTS(takt_cache_value, L1D_ACCESSES)},
    [TAKT_MEASURE_CACHE_L2] = {"cache_l2", COUNTS(takt_cache_value, L2_ACCESSES)},
    [TAKT_MEASURE_CACHE_L3] = {"cache_l3", COUNTS(takt_cache_value, L3_ACCESSES)},
    [TAKT_MEASURE_INSTRUCTIONS] = {"instructions", COUNTS(takt_instructions_value, INSTRUCTIONS)},
    [TAKT_MEASURE_TLB] = {"tlb", COUNTS(takt_tlb_value, ITLB_MISSES)},
    [TAKT_MEASURE_BRANCHES] = {"branches", COUNTS(takt_branches_value, CONDITIONAL_BRANCHES)},
    [TAKT_MEASURE_GPU_TIMELINE] = {"gpu_timeline", AT(COMPLETION), gpu_timeline,
                                   FIXED(takt_gpu_timeline_value)},
    [TAKT_MEASURE_SUBGRAPHS] = {"subgraphs", AT(COMPLETION), list, LIST(uint64_t, LIST_SUBGRAPHS)},
    [TAKT_MEASURE_FINISH_EVENT] = {"finish_event", AT(COMPLETION), finish_event, FIXED(uint64_t)},
    [TAKT_MEASURE_COPY_INFO] = {"copy_info", AT(COMPLETION), copy_list,
                                LIST(takt_copy_value, LIST_COPIES)},
};

const char *takt_measurement_name(uint32_t id) {
    return id < BUILT_IN_IDS ? table[id].name : NULL;
}

/* A reader of a backtrace trusts its count, and the ends of its strings. */
static bool backtrace_is_sound(const char *value, size_t size) {
    uint64_t count;
    memcpy(&count, value, sizeof count);
    if (count > MOST_BACKTRACE_FRAMES || count >= size / sizeof count)
        return false;
    uint64_t ends = 0;
    for (size_t at = (count + 1) * sizeof count; at < size; at++)
        ends += !value[at];
    return ends >= count;
}

bool measurement_fits(uint32_t id, const void *value, size_t size) {
    if (id >= BUILT_IN_IDS || size > LONGEST_VALUE)
        return id_is_known(id) && size <= LONGEST_VALUE;
    const struct measurement *row = &table[id];
    if (id == TAKT_MEASURE_BACKTRACE)
        return size >= row->head && backtrace_is_sound(value, size);
    return row->item ? size >= row->head && (size - row->head) % row->item == 0 : size == row->head;
}

uint32_t measurement_fields(uint32_t built_in) {
    uint32_t fields = 0;
    for (; built_in; built_in &= built_in - 1) {
        const struct measurement *row = &table[__builtin_ctz(built_in)];
        if (row->source == hardware)
            fields |= HARDWARE_SET(row->first, field_count(row));
    }
    return fields;
}

void measure(struct worker *worker, struct task *task, enum moment moment) {
    takt_collection *collection = &task->extra->collection;
    bool any = false;
    for (uint32_t due = collection->asked.built_in & ~collection->present; due; due &= due - 1) {
        uint32_t id = (uint32_t)__builtin_ctz(due);
        const struct measurement *row = &table[id];
        if (!(row->moments >> moment & 1))
            continue;
        struct reading reading;
        reading.worker = worker;
        reading.task = task;
        reading.row = row;
        reading.moment = moment;
        reading.bytes = reading.words;
        reading.size = row->head;
        if (row->source(&reading))
            any |= collection_put(worker, collection, id, reading.bytes, reading.size) == 0;
    }
    bool last = moment == AT_COMPLETION || moment >= AT_DEALLOCATION;
    if (any || last)
        collection_answer(worker, collection, last);
}
