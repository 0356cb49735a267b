/* What is known of each place in the program that calls the runtime. */
#pragma once

#include <takt/task.h>

enum site_role {
    SITE_PARALLEL,
    SITE_TASK,
    SITE_WAIT,
};

struct site {
    struct site *next;
    const void *address;
    enum site_role role;
    uint32_t unloads;
    const void *object;              /* The dynamic section of the object that holds it. */
    const struct provider *provider; /* Filled in by provider_for. */
    takt_kind *kind;                 /* Of a task. */
    const char *closing;             /* Of a parallel region: the name of its last barrier. */
    char name[];
};

/* For a construct whose own address a tail call has lost. It is named after the one around it. */
struct site *site_inside(const struct site *outer, enum site_role role);

/* Sites last as long as the process does. NULL if memory has run out. */
struct site *site_at(const void *address, enum site_role role);
