#include "cuda/sampling/samples.h"

#include "cuda/sampling/cubins.h"
#include "gpu/tables.h"
#include "gpu/targets.h"

#include <string.h>

#define STALL_PREFIX "issue_stalled_"
#define TOTAL_PREFIX "smsp__pcsamp_sample"
#define NOT_ISSUED "_not_issued"

struct meaning {
    uint32_t name;   /* 0 for a counter that is a total, and no reason. */
    bool not_issued; /* It counts some of the same samples as the reason without the suffix. */
};

static struct record_table stalls;
static struct record_table phases;

static struct meaning meaning_of(const char *full) {
    if (strncmp(full, TOTAL_PREFIX, strlen(TOTAL_PREFIX)) == 0)
        return (struct meaning){0};
    const char *prefix = strstr(full, STALL_PREFIX);
    char name[CUPTI_STALL_REASON_STRING_SIZE];
    char *end = stpcpy(name, prefix ? prefix + strlen(STALL_PREFIX) : full);
    bool not_issued = (size_t)(end - name) > strlen(NOT_ISSUED) &&
                      strcmp(end - strlen(NOT_ISSUED), NOT_ISSUED) == 0;
    if (not_issued)
        *(end - strlen(NOT_ISSUED)) = 0;
    return (struct meaning){takt_adapter_name(name, false), not_issued};
}

/* Returns false if there is no room. */
static bool add_stall(struct gpu_stall_record fresh, struct meaning meaning, uint32_t count) {
    fresh.reason = meaning.name;
    const struct settings *settings = takt_adapter_settings();
    struct gpu_stall_record *record =
        fresh.function && settings
            ? TABLE_RECORD(&stalls, RECORD_GPU_STALL, fresh, samples, settings->max_stacks)
            : NULL;
    if (record && meaning.not_issued)
        ADD(record->not_issued, count);
    else if (record)
        ADD(record->samples, count);
    return record;
}

static struct gpu_stall_record locate(const CUpti_PCSamplingPCData *pc, const char *function,
                                      const struct charge *charge) {
    struct source_line line = cubins_line(pc->cubinCrc, function, pc->pcOffset);
    return (struct gpu_stall_record){.generation = charge->generation,
                                     .phase = charge->phase,
                                     .function = takt_adapter_name(function, true),
                                     .file = line.file,
                                     .line = line.line,
                                     .offset = pc->pcOffset};
}

uint64_t samples_add(const CUpti_PCSamplingData *batch, const struct reasons *reasons,
                     const struct charge *charge) {
    struct meaning meanings[MOST_REASONS + 1] = {{0}};
    for (size_t i = 0; batch->totalNumPcs && i < reasons->count; i++)
        meanings[i] = meaning_of(reasons->names[i]);
    uint64_t placed = 0;
    uint64_t lost = 0;
    for (size_t i = 0; i < MIN(batch->totalNumPcs, batch->collectNumPcs); i++) {
        const CUpti_PCSamplingPCData *pc = &batch->pPcData[i];
        /* CUPTI goes on using the name, so it is never freed. */
        const char *function = pc->functionName ? pc->functionName : "(unnamed)";
        bool wanted = charge && !targets_exclude(charge->phase, function);
        struct gpu_stall_record fresh =
            wanted ? locate(pc, function, charge) : (struct gpu_stall_record){0};
        for (size_t j = 0; j < MIN(pc->stallReasonCount, MOST_REASONS); j++) {
            uint32_t count = pc->stallReason[j].samples;
            size_t at = 0;
            while (at < reasons->count &&
                   reasons->indices[at] != pc->stallReason[j].pcSamplingStallReasonIndex)
                at++;
            if (!count || !meanings[at].name)
                continue;
            uint32_t plain = meanings[at].not_issued ? 0 : count;
            placed += plain;
            lost += wanted && !add_stall(fresh, meanings[at], count) ? plain : 0;
        }
    }
    if (lost)
        takt_adapter_incidents(INCIDENT_SAMPLE_DROPPED, lost,
                               "the GPU's samples have more places than TAKT_MAX_STACKS");
    samples_add_unplaced((struct unplaced){.dropped = lost}, lost ? charge : NULL);
    return placed;
}

void samples_add_unplaced(struct unplaced unplaced, const struct charge *charge) {
    if (!charge)
        return;
    struct gpu_phase_record fresh = {
        .generation = charge->generation, .phase = charge->phase, .period = charge->period};
    struct gpu_phase_record *record =
        TABLE_RECORD(&phases, RECORD_GPU_PHASE, fresh, dropped, INT64_MAX);
    if (!record)
        return;
    ADD(record->dropped, unplaced.dropped);
    ADD(record->non_user, unplaced.non_user);
    ADD(record->overflows, unplaced.overflows);
}
