/* The most memory that the process has held. */
#pragma once

#include "store/format.h"

/* Brings the header's figure up to date. That can mean opening a file, which on takt's own thread
 * could take a descriptor that the program counts on. So only the first thread does it unasked. */
void peak_note(struct process_header *header, bool exactly);
