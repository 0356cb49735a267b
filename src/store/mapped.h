/* A file of a profile, mapped for reading. */
#pragma once

#include "base/job.h"
#include "store/writer.h"

/* Returns NULL if there is no such file, and fails the job on any other error. The mapping lasts
 * until job_free. */
struct span *mapped_open(struct job *job, const char *path);
