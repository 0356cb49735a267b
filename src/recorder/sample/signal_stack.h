/* A signal stack of takt's own for each thread, so that a sample uses none of the program's stacks.
 *
 * The kernel knows only one such stack for a thread. The program's is therefore kept here, and its
 * SA_ONSTACK handlers are moved to where they would have run without takt. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* Gives the calling thread a stack, unless it has one. Needs the sampling lock. */
bool signal_stack_install(void);

/* Takes it back, and gives the kernel the program's. No sample may be pending. */
void signal_stack_remove(void);

bool signal_stack_is_installed(void);

/* Whether this is such a stack. It uses no thread-local variable. */
bool signal_stack_is_takts(const stack_t *stack);

/* sigaltstack, for a thread that has takt's. Returns 0 or -errno. */
int signal_stack_exchange(const stack_t *stack, stack_t *old);

/* Whether the caller runs on the program's signal stack, which the kernel would deny. */
bool signal_stack_is_on_programs(void);

/* If an action has a handler for the signal stack, puts one in its place that moves there first. */
void signal_stack_divert(int number, struct sigaction *action);

/* The program's latest such action, which is shown to it in place of that one. */
struct diverted {
    sighandler_t handler;
    uint64_t mask;
    bool defers; /* The signal itself is blocked in its handler. */
};

struct diverted signal_stack_diverted(int number);
bool signal_stack_is_diversion(sighandler_t handler);
