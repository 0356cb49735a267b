/* Making samples, and handing them over in batches. */
#include "sampler.h"

#include <stdlib.h>

void check_buffer(const char *call, const CUpti_PCSamplingData *data) {
    if (!data || data->size != sizeof *data || !data->collectNumPcs || !data->pPcData)
        fake_breach("size", "%s is missing, freed, or lacks its size", call);
    for (size_t i = 0; i < data->collectNumPcs; i++)
        if (data->pPcData[i].size != sizeof *data->pPcData || !data->pPcData[i].stallReason)
            fake_breach("size", "record %zu of %s lacks its size or its array", i, call);
}

static struct sample *find_sample(struct sampler *sampler, struct sample wanted) {
    struct sample **link = &sampler->samples;
    for (size_t i = 0; *link; link = &(*link)->next, i++) {
        const struct sample *known = *link;
        if (i >= sampler->parked && known->function == wanted.function &&
            known->offset == wanted.offset && known->range == wanted.range &&
            known->correlation == wanted.correlation)
            return *link;
    }
    return *link = memcpy(fake_allocate(sizeof wanted), &wanted, sizeof wanted);
}

void samples_take(struct sampler *sampler, const struct fake_work *work, uint32_t correlation) {
    struct fake_pc pc;
    for (const char *text = work->function->module->description; fake_read_pc(&text, &pc);) {
        uint32_t count = (uint32_t)(work->duration / 1000) * pc.weight;
        if (!count || strcmp(pc.function, work->function->name) != 0)
            continue;
        fake_count("samples_taken", count);
        uint32_t index = reason_index(pc.reason);
        if (!index) {
            *(strcmp(pc.reason, "dropped") ? &sampler->foreign : &sampler->dropped) += count;
            continue;
        }
        struct sample *sample = find_sample(sampler, (struct sample){.function = work->function,
                                                                     .range = sampler->range,
                                                                     .offset = pc.offset,
                                                                     .correlation = correlation});
        sample->counts[index] += count;
        if (strcmp(pc.reason, "selected") != 0)
            sample->counts[reason_twin(index)] += count / 2;
    }
}

size_t samples_ready(const struct sampler *sampler) {
    size_t count = 0;
    for (const struct sample *sample = sampler->samples; sample; sample = sample->next)
        count += !sample->late;
    return count;
}

static uint64_t write_sample(const struct sampler *sampler, const struct sample *sample,
                             CUpti_PCSamplingPCData *record) {
    CUpti_PCSamplingStallReason *reasons = record->stallReason;
    size_t collected = 0, used = 0;
    for (uint32_t index = 0; index < reason_count(); index++)
        collected += !(sampler->unselected >> index & 1);
    fake_poison(reasons, collected * sizeof *reasons);
    uint64_t total = 0;
    for (uint32_t index = reason_count(); index-- > 0;) {
        total += reason_is_twin(index) ? 0 : sample->counts[index];
        if (sample->counts[index] && !(sampler->unselected >> index & 1))
            reasons[used++] = (CUpti_PCSamplingStallReason){index, sample->counts[index]};
    }
    *record = (CUpti_PCSamplingPCData){.size = sizeof *record,
                                       .cubinCrc = sample->function->module->crc,
                                       .pcOffset = sample->offset,
                                       .functionName = sample->function->name,
                                       .stallReasonCount = used,
                                       .stallReason = reasons,
                                       .correlationId = sample->correlation};
    return total;
}

size_t samples_write(const struct sampler *sampler, CUpti_PCSamplingData *data, size_t most) {
    size_t count = 0;
    data->rangeId = sampler->range;
    data->totalSamples = data->droppedSamples = data->nonUsrKernelsTotalSamples = 0;
    data->hardwareBufferFull = sampler->stuck;
    for (const struct sample *sample = sampler->samples; sample; sample = sample->next) {
        if (sample->late)
            continue;
        if (count == most || count == data->collectNumPcs)
            break;
        if (count && sample->range != data->rangeId)
            break;
        data->rangeId = sample->range;
        data->totalSamples += write_sample(sampler, sample, &data->pPcData[count++]);
    }
    data->totalNumPcs = count;
    data->remainingNumPcs = samples_ready(sampler) - count;
    return count;
}

void samples_forget(struct sampler *sampler, size_t count) {
    for (struct sample **link = &sampler->samples, *sample; count && (sample = *link);) {
        if (sample->late) {
            link = &sample->next;
            continue;
        }
        *link = sample->next;
        free(sample);
        count--;
    }
}

void samples_add_unplaced(struct sampler *sampler, CUpti_PCSamplingData *data) {
    if (data->rangeId == sampler->range) {
        data->totalSamples += sampler->dropped + sampler->foreign;
        data->droppedSamples = sampler->dropped;
        data->nonUsrKernelsTotalSamples = sampler->foreign;
        sampler->all_dropped += sampler->dropped;
        sampler->all_foreign += sampler->foreign;
        sampler->dropped = sampler->foreign = 0;
    }
    if (fake_switch("cumulative")) {
        data->droppedSamples = sampler->all_dropped;
        data->nonUsrKernelsTotalSamples = sampler->all_foreign;
    }
}
