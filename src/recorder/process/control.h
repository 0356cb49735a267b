/* The public calls that switch recording on and off, reset it, and set its level. */
#pragma once

/* While recording is off, annotations go on calling the library for as long as any thread has a
 * call open, or that call's end would be missed. This stops them once none has. */
void control_settle(void);
