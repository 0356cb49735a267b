/* The most memory that the process has held. */
#pragma once

#include "store/format.h"

/* Brings the header's figure up to date. Only `exactly` may open a file, and without it the figure
 * stays as it is until the process outgrows the program that it replaced. */
void peak_note(struct process_header *header, bool exactly);
