/* The library's own system calls, which must not get the program killed or cancelled. */
#pragma once

/* Finds the `syscall` that the program would call. Until then, the kernel is called directly. */
void libc_calls_set_up(void);
