/* What CUPTI tells the adapter, on the program's own threads. */
#pragma once

#include "cuda/library.h"

void CUPTIAPI callbacks_hear(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                             const void *data);

CUptiResult callbacks_enable(void);

/* Waits, for a while, for the ends of the calls that other threads are in. */
void callbacks_await_calls(void);
