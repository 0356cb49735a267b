/* A profile in the formats of other tools. docs/export.md describes them. */
#pragma once

#include "export/sink.h"
#include "timeline/timeline.h"

struct exporter {
    struct job *job;
    struct profile *profile;
    struct selection selection;
    struct sink sink;
    void (*progress)(double share); /* From 0 to 1. May be NULL. */
};

/* From the trace. */
void export_perfetto(struct exporter *exporter);
void export_chrome(struct exporter *exporter);

/* From the tree. */
void export_pprof(struct exporter *exporter);
void export_folded(struct exporter *exporter);
