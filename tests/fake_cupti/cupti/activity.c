/* Activity buffers: asked for by the launching thread, and given back by another. */
#include "library.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    DEADLOCK_SECONDS = 60,
    MOST_THREADS = 32
};

struct buffer {
    struct buffer *next;
    uint8_t *bytes;
    size_t size, used, records, most, unfinished;
    bool full, given_back, has_kernels;
};

static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static bool enabled[CUPTI_ACTIVITY_KIND_COUNT];
static bool owes_flush, bad_clock;
static struct buffer *buffers;
static struct buffer *open_buffers[MOST_THREADS]; /* Those that are not full. */
static bool has_finished; /* Some work has, since the last look for full buffers. */
static bool device_graphs, migrations;
static size_t dropped;
static pthread_mutex_t worker = PTHREAD_MUTEX_INITIALIZER;

bool activity_traces_kernels(void) {
    return enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
}

void activity_stop_kernels(void) {
    enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL] = false;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc requested,
                                           CUpti_BuffersCallbackCompleteFunc completed) {
    CONTROL_CALL();
    LOCKED();
    if (buffers && completed != complete)
        fake_breach("buffers", "another client would be given buffers that are not its own");
    request = requested;
    complete = completed;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock) {
    CONTROL_CALL();
    LOCKED();
    bad_clock = clock != NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    CONTROL_CALL();
    LOCKED();
    if (!request || !complete)
        fake_breach("buffers", "%s before the buffer callbacks were registered", __func__);
    if (kind == CUPTI_ACTIVITY_KIND_KERNEL)
        fake_breach("kinds", "the kind KERNEL, which runs kernels one at a time");
    if (kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return CUPTI_ERROR_INVALID_KIND;
    enabled[kind] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    CONTROL_CALL();
    LOCKED();
    if (kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return CUPTI_ERROR_INVALID_KIND;
    enabled[kind] = false;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableDeviceGraph(uint8_t enable) {
    CONTROL_CALL();
    LOCKED();
    device_graphs = enable && !fake_counted("started");
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiActivityConfigureUnifiedMemoryCounter(CUpti_ActivityUnifiedMemoryCounterConfig *list,
                                           uint32_t count) {
    CONTROL_CALL();
    LOCKED();
    if (!fake_counted("started"))
        return CUPTI_ERROR_NOT_INITIALIZED;
    for (uint32_t i = 0; i < count; i++)
        migrations |=
            list[i].enable && !enabled[CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER] &&
            list[i].kind == CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD;
    return CUPTI_SUCCESS;
}

/* It brings only full buffers, and those come by themselves here. */
CUptiResult cuptiActivityFlushPeriod(uint32_t milliseconds) {
    (void)milliseconds;
    CONTROL_CALL();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiSetThreadIdType(CUpti_ActivityThreadIdType type) {
    (void)type;
    return begin_query(__func__);
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    CUptiResult error = begin_query(__func__);
    LOCKED();
    *count = context || stream ? 0 : dropped;
    dropped -= *count;
    return error;
}

static bool every(const char *name, uint64_t number) {
    uint64_t step = fake_number(name, 0);
    return step && number % step == 0;
}

static struct buffer *open_buffer(size_t size) {
    static int threads;
    static _Thread_local int thread = -1;
    thread = thread < 0 ? threads++ % MOST_THREADS : thread;
    struct buffer *buffer = open_buffers[thread];
    if (buffer && buffer->used + size <= buffer->size && buffer->records < buffer->most)
        return buffer;
    if (buffer)
        buffer->full = true;
    struct buffer made = {0};
    CUpti_BuffersCallbackRequestFunc ask = request;
    fake_unlock();
    enum fake_inside before = fake_inside;
    fake_inside = IN_BUFFER_CALLBACK;
    ask(&made.bytes, &made.size, &made.most);
    fake_inside = before;
    fake_lock();
    if (!made.bytes || !made.size)
        return NULL;
    if ((uintptr_t)made.bytes % ACTIVITY_RECORD_ALIGNMENT || made.size < size)
        fake_breach("buffers", "a buffer of %zu bytes at %p", made.size, (void *)made.bytes);
    made.most = made.most ? made.most : SIZE_MAX;
    fake_count("buffers", 1);
    made.next = buffers;
    return open_buffers[thread] = buffers = memcpy(fake_allocate(sizeof made), &made, sizeof made);
}

static bool is_traced(const struct fake_work *work) {
    bool whole_graphs = enabled[CUPTI_ACTIVITY_KIND_GRAPH_TRACE];
    switch (work->kind) {
    case CUPTI_ACTIVITY_KIND_CDP_KERNEL:
        return activity_traces_kernels();
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        return whole_graphs;
    case CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE:
        return whole_graphs && device_graphs;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        return migrations && enabled[work->kind];
    default:
        return enabled[work->kind] && !(work->graph && whole_graphs);
    }
}

void activity_queued(struct fake_work *work) {
    LOCKED();
    if (!is_traced(work))
        return;
    owes_flush = true;
    size_t size = record_size(work->kind);
    struct buffer *buffer = every("drop", fake_count("records", 1)) ? NULL : open_buffer(size);
    if (!buffer) {
        dropped++;
        fake_count("records_dropped", 1);
        return;
    }
    work->buffer = buffer;
    work->record = buffer->bytes + buffer->used;
    buffer->used += size;
    buffer->records++;
    buffer->unfinished++;
    buffer->has_kernels |= work->function != NULL;
    record_write(work, false);
}

void activity_ran(const struct fake_work *work) {
    struct buffer *buffer = work->buffer;
    if (!buffer)
        return;
    buffer->unfinished--;
    has_finished = true;
    if (buffer->given_back) {
        if (!buffer->unfinished)
            free(buffer);
        return;
    }
    bool untimed = every("untimed", fake_count("records_finished", 1));
    record_write(work, !untimed && !(bad_clock && work->function));
}

static void reverse_records(const struct buffer *buffer) {
    uint8_t *copy = memcpy(fake_allocate(buffer->used), buffer->bytes, buffer->used);
    for (size_t at = 0, size; at < buffer->used; at += size) {
        size = record_size(((CUpti_Activity *)(copy + at))->kind);
        memcpy(buffer->bytes + buffer->used - at - size, copy + at, size);
    }
    free(copy);
}

static void *give_back(void *list) {
    fake_inside = IN_BUFFER_CALLBACK;
    for (struct buffer *buffer = list, *next; buffer; buffer = next) {
        reverse_records(buffer);
        fake_count("records_delivered", buffer->records);
        complete(NULL, 0, buffer->bytes, buffer->size, buffer->used);
        next = buffer->next;
        free(buffer);
    }
    return NULL;
}

enum flush {
    FULL_ONES,
    FINISHED_ONES,
    FORCED
};

static void deliver(enum flush flush) {
    if (flush != FULL_ONES)
        pthread_mutex_lock(&worker);
    else if (pthread_mutex_trylock(&worker))
        return;
    struct buffer *list = NULL, **end = &list;
    fake_lock();
    bool withhold = fake_switch("withhold_kernels") && sampling_started();
    bool looks = flush != FULL_ONES || has_finished;
    has_finished = false;
    for (struct buffer **link = &buffers, *buffer; looks && (buffer = *link);) {
        bool ready = !buffer->unfinished && !(withhold && buffer->has_kernels);
        if (flush != FORCED && (!ready || (flush == FULL_ONES && !buffer->full))) {
            link = &buffer->next;
            continue;
        }
        *link = buffer->next;
        for (int i = 0; i < MOST_THREADS; i++)
            open_buffers[i] = open_buffers[i] == buffer ? NULL : open_buffers[i];
        buffer->next = NULL;
        *end = memcpy(fake_allocate(sizeof *buffer), buffer, sizeof *buffer);
        end = &(*end)->next;
        buffer->given_back = true;
        if (!buffer->unfinished)
            free(buffer);
    }
    owes_flush &= flush != FORCED;
    fake_unlock();
    if (list) {
        pthread_t thread;
        struct timespec limit;
        syscall(SYS_clock_gettime, CLOCK_REALTIME, &limit); /* The program may fake its own. */
        limit.tv_sec += (time_t)fake_number("patience", DEADLOCK_SECONDS);
        if (pthread_create(&thread, NULL, give_back, list) ||
            pthread_timedjoin_np(thread, NULL, &limit))
            fake_breach("deadlock", "the buffer-completed callback did not return");
    }
    pthread_mutex_unlock(&worker);
}

void activity_returning(void) {
    if (fake_inside == IN_NOTHING && !finalised())
        deliver(FULL_ONES);
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    if (fake_inside == IN_STREAM_DESTROY || fake_inside == IN_BUFFER_CALLBACK)
        fake_breach("flush", "a flush inside a callback where it deadlocks");
    CONTROL_CALL();
    if (!complete)
        return CUPTI_ERROR_INVALID_OPERATION;
    deliver(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? FORCED : FINISHED_ONES);
    return CUPTI_SUCCESS;
}

void activity_exiting(void) {
    if (owes_flush && !fake_switch("cuptiActivityFlushAll"))
        fake_breach("exit", "no forced flush followed the last record");
}
