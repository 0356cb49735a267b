/* Joins the sampler to the recorder, and starts what the settings ask for. */
#pragma once

/* The part that must come before the program's first thread. Later calls do nothing. */
void start_early(void);
