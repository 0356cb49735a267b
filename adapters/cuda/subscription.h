/* Finds a CUPTI that works with the driver, and takes its one subscription. */
#pragma once

#include "cuda/library.h"

/* If it cannot, `problem` has the cause and the cure. */
bool subscription_take(CUpti_CallbackFunc callback, char problem[PROBLEM_SIZE]);
