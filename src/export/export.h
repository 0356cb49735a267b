/* A profile in the formats of other tools. docs/export.md describes them. */
#pragma once

#include "export/sink.h"
#include "timeline/timeline.h"

struct exporter {
    struct job *job;
    struct profile *profile;
    struct selection selection;
    bool samples; /* The tree formats are to hold the sampled stacks, not the regions. */
    struct sink sink;
    void (*progress)(double share); /* From 0 to 1. May be NULL. */
};

/* From the trace. */
void export_perfetto(struct exporter *exporter);
void export_chrome(struct exporter *exporter);

/* The regions' tree, or the samples' if that is asked for or there are no regions. */
struct table *export_tree(struct exporter *exporter);

/* From that tree. */
void export_pprof(struct exporter *exporter);
void export_folded(struct exporter *exporter);
