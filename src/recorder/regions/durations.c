#include "recorder/regions/durations.h"

#include "recorder/budget/budget.h"
#include "recorder/process/process.h"
#include "recorder/process/warn.h"
#include "recorder/trace/trace.h"

void durations_close_range(struct node *node) {
    node->usual_min = 1;
    node->usual_max = 0;
}

void durations_tell_observer(struct thread *thread, const struct node *node) {
    if (thread->token_node != node)
        return;
    thread->token_node = NULL;
    OBSERVE(region_ends(thread->token));
}

void durations_clear(struct node *node) {
    if (has_estimate(node))
        *estimate_of(node) = (struct estimate){0};
    node->calls = 0;
    node->total = 0;
    node->stamp = 0;
    node->min = 0;
    node->max = 0;
    node->unfinished = 0;
    node->pending = 0;
    durations_close_range(node);
    if (!node->histogram)
        return;
    memset(node->histogram->dense, 0, sizeof node->histogram->dense);
    for (struct overflow_record *part = &node->histogram->head; part; part = part->next)
        memset(part->sparse, 0, sizeof part->sparse);
}

uint64_t durations_elapsed(const struct node *node, uint64_t now) {
    int64_t elapsed = (int64_t)(now - (uint64_t)~node->stamp);
    if (elapsed >= 0)
        return (uint64_t)elapsed;
    incident(INCIDENT_CLOCK);
    return 0;
}

static void *add_part(struct thread *thread, const struct node *node, enum record_type type,
                      size_t size) {
    struct overflow_record *part = process_reserve_in(&thread->chunks, type, size);
    if (!part) {
        incident(INCIDENT_NO_HISTOGRAM);
        return NULL;
    }
    part->node = node->id;
    chunks_publish(&thread->chunks);
    return part;
}

void durations_carry(struct thread *thread, struct node *node, unsigned bucket) {
    process_anchor();
    for (struct overflow_record *part = &node->histogram->head; part; part = part->next) {
        for (size_t i = 0; i < COUNT_OF(part->sparse); i++) {
            sparse_count count = part->sparse[i];
            if (!count || count >> SPARSE_SHIFT == bucket) {
                part->sparse[i] = (count ? count : (sparse_count)bucket << SPARSE_SHIFT) + 1;
                return;
            }
        }
        if (!part->next)
            part->next = add_part(thread, node, RECORD_OVERFLOW, sizeof *part);
    }
}

static void file(struct thread *thread, struct node *node, uint64_t duration) {
    if (!node->histogram)
        node->histogram = add_part(thread, node, RECORD_HISTOGRAM, sizeof *node->histogram);
    unsigned bucket = bucket_of(duration);
    if (node->histogram && (bucket >= DENSE_BUCKETS || ++node->histogram->dense[bucket] == 0))
        durations_carry(thread, node, bucket);
}

/* Saves the flight recorder after a slow call. Narrowing the usual range sends every call that
 * may be slow here, so the short path needs no test of its own. */
static void watch(struct thread *thread, struct node *node, uint64_t duration) {
    const struct anchor *first = &process->store.header->first;
    struct anchor now = clock_anchor(recorder.clock);
    uint64_t ns = (uint64_t)MAX(now.monotonic_ns - first->monotonic_ns, 1);
    __uint128_t slow = (__uint128_t)node->slow_ns * (now.ticks - first->ticks) / ns;
    /* The margin covers the error of a rate that was taken early in the run. */
    node->usual_max = (uint64_t)MIN(node->usual_max, slow - slow / 16);
    if (duration > slow)
        trace_save(thread);
}

void durations_finish(struct thread *thread, struct node *node, uint64_t now) {
    if (has_estimate(node) && budget_skipped(node)) {
        budget_finish_skipped(thread, node, now);
        return;
    }
    uint64_t duration = durations_elapsed(node, now);
    node->min = node->calls ? MIN(node->min, duration) : duration;
    node->max = MAX(node->max, duration);
    SIGNAL_FENCE();
    node->stamp = (int64_t)now;
    node->total += duration;
    node->calls++;

    uint32_t earlier = node->pending;
    node->pending = duration <= LONGEST_DENSE ? (uint32_t)duration + BUCKET_BIAS : 0;
    if (earlier)
        file(thread, node, earlier - BUCKET_BIAS);
    if (!node->pending)
        file(thread, node, duration);

    node->usual_min = (uint32_t)node->min;
    node->usual_max = MIN(node->max, LONGEST_DENSE);
    if (has_estimate(node))
        budget_finish_timed(thread, node, now, duration);
    if (!node->histogram || !node->pending || node->watched ||
        (has_estimate(node) && estimate_of(node)->weight))
        durations_close_range(node);
    durations_tell_observer(thread, node);
    if (node->slow_ns)
        watch(thread, node, duration);
}

void durations_add(struct thread *thread, struct node *node, uint64_t began, uint64_t ended) {
    int64_t stamp = node->stamp;
    const struct node *token_node = thread->token_node;
    struct drawn_call call = {0};
    if (has_estimate(node)) {
        call = estimate_of(node)->call;
        estimate_of(node)->call = (struct drawn_call){1, 0};
    }
    thread->token_node = NULL;
    node->stamp = (int64_t)~began;
    durations_finish(thread, node, ended);
    thread->token_node = token_node;
    if (stamp >= 0)
        return;
    node->stamp = stamp;
    if (has_estimate(node))
        estimate_of(node)->call = (struct drawn_call){MAX(call.weight, !call.found), call.found};
}
