/* A profile in the formats of other tools. docs/export.md describes them. */
#pragma once

#include "reader/export/sink.h"
#include "reader/table/weights.h"
#include "reader/timeline/timeline.h"

struct exporter {
    struct arena *arena;
    struct profile *profile;
    struct selection selection;
    int64_t unit_ns;      /* Of the weights of folded stacks. */
    struct table_set set; /* What the formats that hold a tree are written from. */
    struct sink sink;
    const char *folder;             /* For OTF2, in place of the sink. */
    void (*progress)(double share); /* From 0 to 1. May be NULL. */
};

/* From the trace. */
void export_perfetto(struct exporter *exporter);
void export_chrome(struct exporter *exporter);
void export_otf2(struct exporter *exporter);

/* From the set of tables. */
void export_pprof(struct exporter *exporter);
void export_folded(struct exporter *exporter);
void export_hatchet(struct exporter *exporter);
