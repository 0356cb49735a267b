/* The CPU sampler: which threads it follows, and when their sources are on. */
#pragma once

#include "recorder/sample/life.h"
#include "recorder/sample/source.h"
#include "unwind/stacks.h"

enum {
    HANDLER_STACK = 96 << 10
};

/* A thread that ends hands this to the next, with its stacks. */
struct sampled_thread {
    struct sampled_thread *next;
    struct sampled_thread **link; /* What points at it, in the list of live threads. */
    struct sampled_thread *next_by_tid;
    struct sample_source source;
    struct life life;
    bool seen;        /* Scratch, while the threads are being listed. */
    uint32_t signals; /* That the header has not been told of. */
    uint32_t origins;
    uint64_t until_account; /* Samples. */
    int64_t rest_until_ns;  /* No stack is walked before this time. */
    uint64_t owed;          /* The weight of the signals that came meanwhile. */
    int64_t ready_ns;       /* Its wait for a CPU that no stack has got yet. */
    struct stacks stacks;
    struct sample_log_record *log; /* The one being filled, in a traced run. */
    struct sampled_space {
        _Alignas(16) char stack[HANDLER_STACK];
        struct unwinder unwinder;
        ucontext_t context;
    } * space; /* Made at its first sample. */
};

/* Settles, once, whether threads get signal stacks of takt's. They do if all of them are sure to
 * be seen starting, and are then followed from now on. */
void sampler_set_up(bool with_stacks);
bool sampler_has_stacks(void);
bool sampler_may_have_stacks(void); /* Also true until that is settled. */

/* Whether new threads have to call sampler_add_thread. */
bool sampler_follows_threads(void);

/* Starts adding up the process's CPU time, as switching on does too. Needs the sampling lock. */
void sampler_start_account(void);

/* Switches every thread's source. Needs the sampling lock. */
void sampler_switch(bool on);

/* Keeps the sources off from one call to the other. */
void sampler_pause(bool paused);

/* Ends the sampling in this process for good. */
void sampler_give_up(void);

/* Ends the calling thread's perf event, and its pending samples. Its timer will open another. */
void sampler_drop_event(void);

/* Called before and after each dlclose. */
void sampler_note_unload(bool ended);

/* Forgets the code that has been unloaded since the last call. Another library may have its
 * addresses by now, so the handler calls this before it walks a stack. */
void sampler_check_code(void);

/* The code at an address of this process, or NULL, whether or not it is sampled. */
const struct code *sampler_code_at(uintptr_t address);

/* Starts following the calling thread, or stops that for good. */
void sampler_add_thread(void);
void sampler_drop_thread(void);

/* The calling thread's entry, or NULL. Safe in the handler. */
struct sampled_thread *sampler_self(void);

/* Makes the calling thread's `space`, if it has none. Returns false if memory is short. */
bool sampler_has_space(struct sampled_thread *thread);

/* Calls a function on the stack in that space, as the thread's own may have little room left. */
void sampler_on_own_stack(struct sampled_thread *thread, void (*function)(const void *data),
                          const void *data);

/* Makes the record of a thread's totals, if it has none. */
void sampler_store_life(struct sampled_thread *thread);

/* Brings every thread's totals up to date. */
void sampler_measure_lives(void);

/* Brings the header's account of CPU time and thread lifetimes up to date. */
void sampler_account(void);

/* Forgets the parent's threads in a forked child. */
void sampler_forget(void);
