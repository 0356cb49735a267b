/* The priorities of the library's constructors, which run from the lowest. */
#pragma once

enum {
    START_WRAPPERS = 101,
    START_EVENTS,
    START_PROCESS,
    START_SAMPLER,
    START_STAGING
};
