#include "recorder/trace/trace.h"

#include "base/os/private_fds.h"
#include "recorder/process/names.h"
#include "recorder/process/process.h"
#include "recorder/process/warn.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static unsigned page_count(void) {
    return recorder.settings.flight_recorder ? TRACE_RING : 1;
}

static uint64_t count_events(const struct trace_block *page) {
    const uint32_t *words = (const uint32_t *)(page + 1);
    size_t left = (page->used - sizeof *page) / sizeof *words;
    uint64_t count = 0;
    for (size_t length; left && (length = event_length(words, left));
         words += length, left -= length)
        count += length == 1 || words[1] >> TAG_SHIFT != TAG_CLOCK;
    return count;
}

static int open_file(void) {
    char path[PATH_MAX];
    const char *own = process->store.path;
    snprintf(path, sizeof path, "%.*s" TRACE_SUFFIX, (int)(strlen(own) - strlen(PROCESS_SUFFIX)),
             own);
    if (process->trace_inode)
        return store_reopen(path, process->trace_inode);
    /* The folder may since have been given to another run. */
    int fd = store_reopen(own, process->store.inode);
    if (fd < 0)
        return fd;
    close(fd);
    fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0)
        process->trace_inode = status.st_ino;
    return fd < 0 ? -errno : fd;
}

/* Returns 0, -errno, or 1 at the size limit. Needs the trace's lock. */
static int append(void *data) {
    const struct trace_block *page = data;
    struct process_header *header = process->store.header;
    uint64_t end = header->trace_size + page->used;
    if (end > (uint64_t)recorder.settings.max_trace)
        return 1;
    int fd = file_size_allowed(end) ? open_file() : -EFBIG;
    if (fd < 0)
        return fd;
    struct trace_block block = *page;
    block.record = (struct record){RECORD_TRACE_BLOCK, page->used};
    int error = lseek(fd, (off_t)header->trace_size, SEEK_SET) < 0 ? -errno : 0;
    error = error ? error : write_all(fd, &block, sizeof block);
    error = error ? error : write_all(fd, page + 1, page->used - sizeof *page);
    /* Giving back half a block also leaves the tree what room there is. */
    if (error && ftruncate(fd, (off_t)header->trace_size) != 0)
        error = -errno;
    close(fd);
    if (!error)
        PUBLISH(header->trace_size, end);
    return error;
}

static void release_page(struct trace_block *page) {
    PUBLISH(page->sequence, 0);
    PUBLISH(page->used, sizeof *page);
}

/* Moves a page's events to the trace file, or counts them as dropped. */
static void drain(struct trace_block *page) {
    if (!page || !page->sequence)
        return;
    int error = LOAD(process->trace_error);
    if (!error) {
        /* Not the process's lock, so that a slow disk holds up no thread that only needs a name. */
        struct signal_guard guard;
        signal_guard_lock(&guard, &process->trace_lock);
        error = with_private_fds(append, page);
        if (error)
            STORE(process->trace_error, error);
        signal_guard_unlock(&guard, &process->trace_lock);
    }
    uint64_t lost = error ? count_events(page) : 0;
    release_page(page);
    process_anchor();
    if (!lost || !incidents(INCIDENT_TRACE_DROPPED, lost))
        return;
    if (error > 0)
        warn(INCIDENT_TRACE_DROPPED,
             "the trace reached its limit of %" PRId64 " bytes (TAKT_MAX_TRACE)",
             recorder.settings.max_trace);
    else
        warn(INCIDENT_TRACE_DROPPED, "the trace could not be written: %s", error_text(-error));
}

static struct trace_block *add_page(struct thread *thread) {
    size_t size = ROUND_UP((size_t)recorder.settings.trace_buffer / page_count(), RECORD_UNIT);
    /* A chunk of its own keeps the thread's nodes close together. */
    struct chunk_list chunks = {.thread = thread->chunks.thread};
    struct trace_block *page = NULL;
    if (LOAD(process->store.header->full_errno))
        return NULL;
    struct signal_guard guard;
    process_lock(&guard);
    if (store_extend(&process->store, &chunks, size)) {
        page = chunks_reserve(&chunks, (enum record_type)RECORD_TRACE_PAGE, size);
        page->used = sizeof *page;
        chunks_publish(&chunks);
    }
    process_unlock(&guard);
    return page;
}

/* Ends the current page, so that the next event starts another. */
static void close_page(struct thread *thread) {
    struct trace_block *page = thread->trace.page;
    STORE(thread->traced_gate, 0);
    thread->trace.page = NULL;
    if (page)
        prctl(PR_GET_NAME, page->name);
    if (!recorder.settings.flight_recorder)
        drain(page);
}

static void open_page(struct thread *thread, uint64_t now) {
    struct thread_trace *trace = &thread->trace;
    unsigned next = trace->sequence % page_count();
    if (!trace->ring[next] && !(trace->ring[next] = add_page(thread)))
        return;
    struct trace_block *page = trace->ring[next];
    release_page(page);
    page->thread = thread->record->id;
    page->generation = thread->record->generation;
    page->life = thread->record->lives;
    page->ticks = now;
    page->node = thread_node(thread)->id;
    page->tid = thread->record->tid;
    prctl(PR_GET_NAME, page->name);
    PUBLISH(page->sequence, ++trace->sequence);
    trace->page = page;
    trace->era = now >> TICK_BITS;
    trace->limit = page->record.size - 2 * LONGEST_EVENT_WORDS * (uint32_t)sizeof(uint32_t);
}

static bool is_full(const struct thread *thread) {
    return thread->trace.page && thread->trace.page->used > thread->trace.limit;
}

void trace_prepare(struct thread *thread) {
    if (is_full(thread))
        close_page(thread);
    if (!thread->trace.page)
        open_page(thread, recorder_ticks());
}

static void put(struct thread *thread, uint64_t now, const uint32_t *words, size_t count) {
    if (is_full(thread))
        close_page(thread);
    if (!thread->trace.page)
        open_page(thread, now);
    if (!thread->trace.page) {
        if (incident(INCIDENT_TRACE_DROPPED))
            warn(INCIDENT_TRACE_DROPPED, "there was no room for a thread's trace buffer");
        return;
    }
    if (now >> TICK_BITS != thread->trace.era) {
        trace_put(thread,
                  (uint32_t[]){0, TAG_CLOCK << TAG_SHIFT, (uint32_t)now, (uint32_t)(now >> 32)}, 4);
        thread->trace.era = now >> TICK_BITS;
    }
    trace_put(thread, words, count);
}

void trace_end(struct thread *thread, uint64_t now) {
    put(thread, now, (uint32_t[]){event_time(now) | 1}, 1);
}

void trace_event(struct thread *thread, uint64_t now, enum trace_tag tag, uint32_t id) {
    put(thread, now, (uint32_t[]){event_time(now), (uint32_t)tag << TAG_SHIFT | id}, 2);
}

void trace_counter(struct thread *thread, uint32_t name, int64_t amount, int64_t total) {
    uint64_t now = recorder_ticks();
    uint32_t words[LONGEST_EVENT_WORDS] = {event_time(now), TAG_COUNTER << TAG_SHIFT | name};
    memcpy(words + 2, (int64_t[]){amount, total}, 2 * sizeof amount);
    put(thread, now, words, event_length(words, COUNT_OF(words)));
}

void trace_extension(struct thread *thread, enum extension kind, const void *body, size_t size) {
    uint64_t now = recorder_ticks();
    uint32_t count = (uint32_t)(size / sizeof(uint32_t));
    uint32_t words[LONGEST_EVENT_WORDS] = {event_time(now), (uint32_t)TAG_EXTENDED << TAG_SHIFT |
                                                                kind << EXTENSION_SHIFT | count};
    memcpy(words + 2, body, size);
    uint64_t *traced = &process->store.header->traced;
    if (!(LOAD(*traced) & TRACED_ARROWS))
        __atomic_fetch_or(traced, TRACED_ARROWS, __ATOMIC_RELAXED);
    put(thread, now, words, 2 + count);
}

void trace_catch_up(struct thread *thread, bool was_reset) {
    struct thread_trace *trace = &thread->trace;
    uint32_t saves = LOAD(process->trace_saves);
    if (!was_reset && trace->saves == saves)
        return;
    trace->saves = saves;
    if (was_reset)
        trace->page = NULL;
    close_page(thread);
    for (unsigned age = 0; age < page_count(); age++) {
        struct trace_block *page = trace->ring[(trace->sequence + age) % page_count()];
        if (page && was_reset)
            release_page(page);
        drain(page);
    }
}

void trace_retire(struct thread *thread) {
    close_page(thread);
}

void trace_save(struct thread *thread) {
    struct signal_guard guard;
    process_lock(&guard);
    FETCH_ADD(process->trace_saves, 1);
    threads_interrupt();
    process_unlock(&guard);
    trace_catch_up(thread, false);
}
