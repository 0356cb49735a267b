/* The parts of the text report that come from samples. */
#pragma once

#include "render/terminal.h"

void samples_write(const struct report *report, const struct terminal *terminal);
