/* Which GPU each of CUDA's numbers means. They differ between hosts, and with CUDA_VISIBLE_DEVICES.
 */
#pragma once

/* Records those that are new. It makes CUDA calls, so it must not run in a callback. */
void identity_record(void);
