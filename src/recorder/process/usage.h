/* What the process has used: its CPU time, and the most memory that it has held. */
#pragma once

#include "store/format.h"

/* Brings the header's figures up to date. That can mean opening a file, which on takt's own thread
 * could take a descriptor that the program counts on. So only the first thread does it unasked. */
void usage_note(struct process_header *header, bool exactly);

/* Notes the time of the children that the process has waited for. */
void usage_note_children(struct process_header *header);
