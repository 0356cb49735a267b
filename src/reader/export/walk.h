/* The pass over the trace that the timeline formats share. */
#pragma once

#include "reader/export/export.h"

/* Hands the selected events to `put`, reports progress, and warns if there were none. */
void export_walk(struct exporter *exporter, void (*put)(void *writer, const struct event *event),
                 void *writer);
