#include "reader/topics/account/stakes.h"

void stakes_survey(struct stakes *stakes, struct thread_life *life, const struct stack *stack) {
    FOR_EACH (frame, stack->frames)
        stakes->workers_run_python |= frame->role == ROLE_PYTHON;
    if (stack->is_partial || stack->start == stack->frames.count)
        return;
    const struct stack_frame *first = &stack->frames.items[stack->start];
    map_put(stakes->arena, &stakes->workers_functions, first->function, 0);
    life->is_cudas |= first->role == ROLE_CUDA;
}

static struct own_stakes *stakes_of(struct stakes *stakes, const struct thread_life *life,
                                    uint32_t row) {
    uint64_t key = (uint64_t)(life - stakes->lives->threads.items) << 32 | row;
    uint32_t index = map_get(&stakes->by_thread_and_row, key);
    if (index == NONE) {
        map_put(stakes->arena, &stakes->by_thread_and_row, key,
                index = (uint32_t)stakes->own.count);
        *ARRAY_PUSH(stakes->arena, stakes->own) = (struct own_stakes){.row = row};
    }
    return &stakes->own.items[index];
}

static bool is_serial(const struct stakes *stakes, const struct thread_life *life,
                      struct stakes_site site) {
    if (!life->is_main || stakes->lives->working < 2 || site.path->is_parallel ||
        stakes->workers_run_python)
        return false;
    FOR_EACH (frame, site.stack->frames)
        if (map_get(&stakes->workers_functions, frame->function) != NONE)
            return false;
    return true;
}

/* A wait for other threads or for a child holds nothing up by itself. */
void stakes_add(struct stakes *stakes, const struct thread_life *life, struct stakes_site site,
                const struct states *time) {
    enum wait_kind kind = site.kind;
    bool is_alone = stakes->lives->working == 1;
    bool leads = !(life->is_main && stakes->lives->has_children) &&
                 (is_alone || is_busy(life, life->lived_ns));
    const int64_t more[STAKES] = {
        [STAKE_IO] = leads || kind == WAIT_FILE || kind == WAIT_PAGE ? time->ns[IN_IO] : 0,
        [STAKE_LOCK] =
            kind == WAIT_MUTEX || kind == WAIT_GIL || (leads && is_alone) ? time->ns[IN_LOCK] : 0,
        [STAKE_SLEEP] = leads ? time->ns[IN_SLEEP] : 0,
        [STAKE_KERNEL] = time->ns[IN_KERNEL],
        [STAKE_SERIAL] =
            is_serial(stakes, life, site) ? capped_sum(time->ns[IN_USER], time->ns[IN_KERNEL]) : 0};
    for (size_t i = 0; i < STAKES; i++) {
        if (!more[i])
            continue;
        int64_t *sum = &stakes_of(stakes, life, site.row)->ns[i];
        *sum = capped_sum(*sum, more[i]);
    }
}

/* The main thread can have worked alone only while the busiest other thread did not work. Returns
 * the share of its serial time that the other threads could take off it. */
static double serial_gain(const struct stakes *stakes) {
    double serial_ns = 0;
    double main_ns = 0;
    double other_ns = 0;
    double workers = 1;
    FOR_EACH (own, stakes->own)
        serial_ns += (double)own->ns[STAKE_SERIAL];
    FOR_EACH (life, stakes->lives->threads)
        main_ns = life->is_main ? life->lived_ns : main_ns;
    FOR_EACH (life, stakes->lives->threads) {
        if (!life->is_main && !life->is_idle && !life->is_cudas &&
            (life->states.ns[IN_OPENMP] || is_busy(life, main_ns))) {
            other_ns = MAX(other_ns, cpu_of(life) + life->ready_ns - life->waiting_for_work_ns);
            workers++;
        }
    }
    return serial_ns > 0 ? MIN(MAX(main_ns - other_ns, 0) / serial_ns, 1) * (1 - 1 / workers) : 0;
}

/* Threads wait side by side, so a row's stake is that of the thread with the most. */
void stakes_finish(struct stakes *stakes, struct table *tree) {
    double gain = serial_gain(stakes);
    FOR_EACH (own, stakes->own) {
        own->ns[STAKE_SERIAL] = whole_number((double)own->ns[STAKE_SERIAL] * gain);
        int64_t *most = branch_at(tree, own->row)->stakes_ns;
        for (size_t i = 0; i < STAKES; i++)
            most[i] = MAX(most[i], own->ns[i]);
    }
    map_free(&stakes->workers_functions);
    map_free(&stakes->by_thread_and_row);
    arena_free(stakes->own.items);
}
