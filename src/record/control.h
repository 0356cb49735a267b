/* The bound that the inline annotations test. */
#pragma once

/* Sets the bound from the settings, once they have been read. */
void control_set_bound(void);

/* While recording is off, annotations go on calling the library for as long as any thread has a
 * call open, or that call's end would be missed. This stops them once none has. */
void control_settle(void);
