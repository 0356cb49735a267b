#include "watcher/outside.h"

#include "base/hash.h"
#include "base/perf/clock_event.h"
#include "base/system.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STACK_COPY = 32 << 10,
    RING_SIZE = 512 << 10,
    SHORTEST_PERIOD_NS = 4000000, /* On average. The ring then holds 60 ms. */
    SHORTEST_DRAWN_NS = 2500000,  /* A narrow range would keep step with a cycle inside it. */
    PERIODS_PER_DRAIN = 3,
    MOST_EARLIER_PERIODS = 3, /* That one sample makes up for. */
    SAMPLES_PER_PERIOD = 8,   /* Then another is drawn. */
#ifdef __x86_64__
    SAMPLED_REGISTERS = 17,
#else
    SAMPLED_REGISTERS = 33,
#endif
};

#ifdef __x86_64__ /* All but the flags and the segments. */
#define REGISTER_MASK UINT64_C(0xff01ff)
#else
#define REGISTER_MASK ((UINT64_C(1) << SAMPLED_REGISTERS) - 1)
#endif

/* As the kernel writes it. */
struct ring_sample {
    struct perf_event_header header;
    uint64_t abi;
    uint64_t registers[SAMPLED_REGISTERS];
    uint64_t stack_room;
    char stack[STACK_COPY];
    uint64_t stack_size;
};

struct outside_thread {
    const struct run *run;
    int fd;
    struct perf_event_mmap_page *ring;
    uint64_t random;
    int64_t period_ns; /* The kernel's samples name the first period, whatever it has become. */
    unsigned samples;  /* With that period. */
    int64_t earlier_ns;
    int64_t credit_ns; /* Time that is not a whole sample yet. */
    bool sees_kernel;
    bool signals;      /* The watcher, at each sample. */
    int64_t kernel_ns; /* How much of the thread's has been stored, or -1. */
};

static int64_t draw_period(struct outside_thread *thread) {
    return clock_event_period(MAX(run_period_ns(thread->run), SHORTEST_PERIOD_NS),
                              SHORTEST_DRAWN_NS, &thread->random);
}

int64_t outside_drain_ns(int64_t period_ns) {
    return PERIODS_PER_DRAIN * MAX(period_ns, SHORTEST_PERIOD_NS);
}

struct outside_thread *outside_open(const struct run *run, int32_t tid, int64_t earlier_ns) {
    struct outside_thread *thread = malloc(sizeof *thread);
    if (!thread)
        return NULL;
    *thread =
        (struct outside_thread){run, .random = hash_word((uint64_t)tid) ^ (uint64_t)run->began_ns,
                                .earlier_ns = earlier_ns, .kernel_ns = -1};
    thread->period_ns = draw_period(thread);
    struct perf_event_attr attributes = clock_event_attributes(thread->period_ns);
    attributes.disabled = 0;
    attributes.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    attributes.sample_regs_user = REGISTER_MASK;
    attributes.sample_stack_user = STACK_COPY;
    attributes.wakeup_events = run->is_attached;
    thread->fd = -1;
    for (unsigned excluded = 0; excluded < 2 && thread->fd < 0;
         excluded++) { /* Few users may see it. */
        attributes.exclude_kernel = excluded & 1;
        thread->sees_kernel = !excluded;
        thread->fd =
            (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    }
    if (thread->fd >= 0)
        thread->ring = pages_map((size_t)getpagesize() + RING_SIZE, PROT_READ | PROT_WRITE,
                                 MAP_SHARED, thread->fd, 0);
    if (thread->ring)
        return thread;
    outside_close(thread);
    return NULL;
}

void outside_close(struct outside_thread *thread) {
    pages_put(thread->ring, (size_t)getpagesize() + RING_SIZE);
    if (thread->fd >= 0)
        close(thread->fd);
    free(thread);
}

struct copied_stack {
    struct foreign foreign;
    uint64_t address;
    struct ring_sample sample;
};

static bool peek(struct foreign *foreign, uint64_t address, uint64_t *value) {
    const struct copied_stack *copy = (const struct copied_stack *)foreign;
    uint64_t size = MIN(copy->sample.stack_size, sizeof copy->sample.stack);
    uint64_t offset = address - copy->address;
    if (offset >= size || size - offset < sizeof *value)
        return false;
    memcpy(value, copy->sample.stack + offset, sizeof *value);
    return true;
}

static struct machine machine_in(struct copied_stack *copy) {
    const struct ring_sample *sample = &copy->sample;
    struct machine machine = {.foreign = &copy->foreign};
#ifdef __x86_64__ /* Where perf_event has each of DWARF's registers. */
    static const int order[REGISTERS] = {0, 3, 2, 1, 4, 5, 6, 7, 9, 10, 11, 12, 13, 14, 15, 16, 8};
    for (size_t i = 0; i < REGISTERS; i++)
        machine.registers[i] = sample->registers[order[i]];
    machine.pc = machine.registers[RETURN_REGISTER];
#else
    memcpy(machine.registers, sample->registers, sizeof machine.registers);
    machine.pc = sample->registers[REGISTERS];
#endif
    copy->foreign = (struct foreign){.peek = peek};
    copy->address = machine.registers[STACK_REGISTER];
    return machine;
}

static void add_sample(struct outside_thread *thread, struct watch_file *file,
                       struct life_record *life, struct copied_stack *copy) {
    struct process_header *header = file->store.header;
    int64_t extra_ns = MIN(thread->earlier_ns, MOST_EARLIER_PERIODS * thread->period_ns);
    thread->earlier_ns -= extra_ns;
    thread->credit_ns += thread->period_ns + extra_ns;
    thread->samples++;
    int64_t unit_ns = header->sampling.period_ns;
    uint64_t weight = (uint64_t)(thread->credit_ns / unit_ns);
    thread->credit_ns %= unit_ns;
    if (!weight)
        return;
    watch_file_aim(file, life->tid, thread->run->is_attached);
    unwind(&file->unwinder, &file->target, machine_in(copy));
    bool in_kernel =
        (copy->sample.header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    if (file->unwinder.depth) /* Otherwise the process has ended, and its code is not known. */
        watch_file_add_sample(file, life, &file->unwinder,
                              (struct sample){.weight = weight, .in_kernel = in_kernel});
    if (thread->run->is_attached && file->target.interpreter && !thread->signals)
        thread->signals =
            fcntl(thread->fd, F_SETOWN, getpid()) == 0 && fcntl(thread->fd, F_SETFL, O_ASYNC) == 0;
}

void outside_add_kernel(struct outside_thread *thread, struct watch_file *file,
                        struct life_record *life) {
    int64_t unit_ns = file->store.header->sampling.period_ns;
    if (thread->kernel_ns < 0)
        thread->kernel_ns = life->used.system_ns;
    int64_t weight = thread->sees_kernel ? 0 : (life->used.system_ns - thread->kernel_ns) / unit_ns;
    if (weight <= 0)
        return;
    thread->kernel_ns += weight * unit_ns;
    watch_file_add_sample(
        file, life, NULL,
        (struct sample){.weight = (uint64_t)weight, .in_kernel = true, .mark = STACK_KERNEL});
}

static void copy_out(const struct perf_event_mmap_page *ring, uint64_t from, void *to,
                     size_t size) {
    const char *data = (const char *)ring + getpagesize();
    size_t first = MIN(size, RING_SIZE - from % RING_SIZE);
    memcpy(mempcpy(to, data + from % RING_SIZE, first), data, size - first);
}

/* For when the ring is empty, so that all the samples in it have one period. */
static void change_period(struct outside_thread *thread) {
    int64_t next_ns = draw_period(thread);
    if (ioctl(thread->fd, PERF_EVENT_IOC_PERIOD, &next_ns) != 0)
        return;
    /* The period under way begins again. It has only just begun if a sample woke the watcher. */
    thread->earlier_ns += thread->signals ? 0 : thread->period_ns / 2;
    thread->period_ns = next_ns;
    thread->samples = 0;
}

bool outside_has_samples(const struct outside_thread *thread) {
    return ACQUIRE(thread->ring->data_head) != thread->ring->data_tail;
}

void outside_drain(struct outside_thread *thread, struct watch_file *file,
                   struct life_record *life) {
    struct perf_event_mmap_page *ring = thread->ring;
    struct copied_stack copy;
    struct ring_sample *sample = &copy.sample;
    uint64_t head = ACQUIRE(ring->data_head);
    for (uint64_t at = ring->data_tail; at < head; at += sample->header.size) {
        copy_out(ring, at, &sample->header, sizeof sample->header);
        if (sample->header.type != PERF_RECORD_SAMPLE || sample->header.size != sizeof *sample)
            continue;
        copy_out(ring, at, sample, sizeof *sample);
        if (sample->abi == PERF_SAMPLE_REGS_ABI_64)
            add_sample(thread, file, life, &copy);
    }
    PUBLISH(ring->data_tail, head);
    if (thread->samples >= SAMPLES_PER_PERIOD)
        change_period(thread);
}
