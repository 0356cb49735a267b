/* A program's own profiler comes first. CUPTI has room for one client, so the adapter steps aside
 * when the program makes one of the calls with which a client begins. */
#pragma once

/* Has those calls come here first, from code that is loaded now or later. */
void handover_prepare(void);
