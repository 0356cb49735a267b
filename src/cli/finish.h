/* What is done to a profile once its processes have ended. Each is a job, given the folder. */
#pragma once

#include "base/job.h"

/* Fetches the data of this node's staged processes that died. */
void finish_recover(struct job *job, void *folder);

/* Stores the names of the sampled addresses, in place of any that are there. */
void finish_symbols(struct job *job, void *folder);

void finish_compress(struct job *job, void *folder);

/* Packs the processes of a job that have ended. Any other profile is left as it is. */
void finish_pack(struct job *job, void *folder);
