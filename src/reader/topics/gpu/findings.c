/* Finds an idle GPU and what kept the host from it, tiny kernels, and copies of pageable memory. */
#include "reader/report/findings.h"

#include "base/text.h"
#include "reader/table/units.h"
#include "reader/topics/account/account.h"
#include "reader/topics/gpu/gpu.h"
#include "store/gpu.h"

#define MOST_OF 0.5 /* A finding follows the child that has this much of a row. */

enum {
    LAUNCH_NS = 5000, /* What CUDA usually takes for one. */
    LEAST_TINY_CALLS = 1000
};

/* `weights` include the children's. */
static uint32_t follow(const struct table *tree, const double *weights, uint32_t from) {
    for (uint32_t row = from + 1; row < tree->rows.count; row++)
        if (tree->rows.items[row].parent == from && weights[row] > MOST_OF * weights[from])
            from = row;
    return from;
}

static uint32_t row_with_most(struct arena *arena, const struct table *tree, size_t at) {
    double *weights = arena_alloc(arena, tree->rows.count, sizeof *weights);
    for (uint32_t row = 0; row < tree->rows.count; row++)
        weights[row] = (double)*(const int64_t *)((char *)&branch_at(tree, row)->launched + at);
    uint32_t row = follow(tree, weights, 0);
    arena_free(weights);
    return row;
}

/* Each row's time, other than in waits for the GPU, while the device was in use. */
static double *host_time(struct arena *arena, const struct account *account,
                         const struct device *device) {
    const struct table *tree = account->tree;
    double *ns = arena_alloc(arena, tree->rows.count, sizeof *ns);
    bool knows_when = account->bins.rows.count && device->first_ns != ABSENT;
    struct stretch used = {device->first_ns, device->last_ns};
    FOR_EACH (item, account->bins.rows)
        if (knows_when && item->row < tree->rows.count)
            ns[item->row] +=
                item->ns * stretch_share(bins_stretch(&account->bins, item->bin), used);
    for (size_t row = 1; row < tree->rows.count; row++) {
        const struct branch *branch = branch_at(tree, row);
        if (branch->self_ns == branch->states.total_ns &&
            branch->states.ns[IN_GPU] > branch->self_ns / 2)
            ns[row] = 0;
        else if (!knows_when)
            ns[row] = (double)branch->self_ns;
    }
    for (size_t row = tree->rows.count; --row > 0;)
        ns[tree->rows.items[row].parent] += ns[row];
    return ns;
}

/* Threads that launch nothing are left out, by their outermost functions. */
static const char *name_cause(struct arena *arena, const struct account *account,
                              const struct device *device, struct finding *finding) {
    if (!account || !table_has_rows(account->gpu_tree))
        return "";
    const struct table *tree = account->tree;
    double *ns = host_time(arena, account, device);
    uint32_t top = 0;
    for (uint32_t row = 1; row < tree->rows.count; row++)
        if (tree->rows.items[row].depth == 1 && branch_at(tree, row)->launched.gpu_ns &&
            ns[row] > (top ? ns[top] : 0))
            top = row;
    const char *text = "";
    if (top) {
        finding->table = tree;
        finding->row = follow(tree, ns, top);
        text = arena_format(arena, "; meanwhile the host is mostly in %s (%s)",
                            row_shown(tree, finding->row),
                            states_mostly(arena, &branch_at(tree, finding->row)->states, NULL));
    }
    arena_free(ns);
    return text;
}

static void find_idle(struct report *report, const struct gpu *gpu, const struct account *account) {
    const struct device *worst = NULL;
    double worst_ns = 0;
    FOR_RECORDS (const struct device, device, gpu->devices) {
        double idle_ns = (double)device->idle_ns / (double)MAX(device->processes, 1);
        /* Processes that share a device may fill each other's gaps. */
        if (idle_ns > worst_ns && (double)device->busy_ns < idle_ns) {
            worst = device;
            worst_ns = idle_ns;
        }
    }
    if (!worst)
        return;
    double span_ns = worst_ns + (double)worst->busy_ns / (double)MAX(worst->processes, 1);
    struct finding finding = {"idle_gpu", worst_ns,
                              .least_ns = LEAST_WAITING * (double)report->profile->wall_ns};
    const char *cause = name_cause(report->arena, account, worst, &finding);
    report_find(
        report, finding, "%s is idle for %.0f%% of the %s from its first work to its last%s",
        gpu_named(gpu->devices, worst), percent_of(worst_ns, span_ns), TIME(span_ns), cause);
}

/* The host's time for one launch. Samples can miss some of it, so it is at least the usual time. */
static double launch_time(const struct table *tree) {
    double host_ns = 0;
    double launches = 0;
    for (uint32_t row = 1; row < tree->rows.count; row++) {
        const struct branch *branch = branch_at(tree, row);
        if (branch->kind == BRANCH_GPU)
            launches += (double)branch->calls;
        if (patterns_match("cuLaunchKernel*,cudaLaunchKernel*", table_label(tree, row)))
            host_ns += (double)branch->self_ns;
    }
    return MAX(host_ns / MAX(launches, 1), LAUNCH_NS);
}

void gpu_find(struct report *report, void *state) {
    const struct account *account = report_state(report, &account_topic);
    find_idle(report, state, account);
    if (!account || !table_has_rows(account->gpu_tree))
        return;
    const struct table *tree = account->tree;
    const struct launched *all = &branch_at(tree, 0)->launched;
    double wall_ns = (double)report->profile->wall_ns;
    double ranks = MAX(report->profile->ranks, 1);

    struct finding tiny = {
        "tiny_kernels",
        all->tiny_calls < LEAST_TINY_CALLS
            ? 0
            : MIN((double)all->tiny_calls * launch_time(tree) / ranks, wall_ns),
        LEAST_SHARE * wall_ns, .table = tree,
        row_with_most(report->arena, tree, offsetof(struct launched, tiny_calls))};
    report_find(report, tiny,
                "%s kernels run for under %s, little more than a launch takes%s%s; merge them, or "
                "launch them as a CUDA graph",
                COUNT(all->tiny_calls), TIME(TINY_KERNEL_NS), tiny.row ? ", mostly in " : "",
                row_shown(tree, tiny.row));

    struct finding pageable = {
        "pageable_copies", MIN((double)all->pageable_ns / ranks, wall_ns), LEAST_SHARE * wall_ns,
        .table = tree, row_with_most(report->arena, tree, offsetof(struct launched, pageable_ns))};
    report_find(report, pageable,
                "Copies between the GPU and pageable memory take %.0f%% of the run%s%s; pin that "
                "memory with cudaMallocHost or cudaHostRegister",
                percent_of(pageable.at_stake_ns, wall_ns), pageable.row ? ", mostly in " : "",
                row_shown(tree, pageable.row));
}
