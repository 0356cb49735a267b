/* Requests from `takt ctl`, which come through a file that every process of the run maps. */
#pragma once

/* Acts on a new request, if there is one. Safe in the sampler's handler, and nearly free. */
void control_poll(void);
