/* Stores what describes a run. The caller keeps other writers out. */
#pragma once

#include "store/description.h"
#include "store/write/writer.h"

/* Returns NULL if there is no room. */
struct description_record *description_add(struct store *store, struct chunk_list *chunks,
                                           enum description_kind kind, const struct label *label);

/* `list` is that of --meta, or NULL. */
void description_add_labels(struct store *store, struct chunk_list *chunks, const char *list);

void description_add_cpu(struct store *store, struct chunk_list *chunks);

/* Those that the program's file names. */
void description_add_compilers(struct store *store, struct chunk_list *chunks, const char *program);
