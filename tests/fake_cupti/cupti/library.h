/* What the parts of CUPTI share. */
#pragma once

#include "fake.h"

/* Opens any call. Returns the error that it must fail with, or 0. */
CUptiResult begin_query(const char *call);

/* Opens a call that must not overlap another thread's, until the end of the block. */
#define CONTROL_CALL()                                                                             \
    __attribute__((cleanup(end_control))) CUptiResult fault = begin_control(__func__);             \
    if (fault)                                                                                     \
    return fault
CUptiResult begin_control(const char *call);
void end_control(const CUptiResult *fault);

#define LOCKED() __attribute__((cleanup(end_locked), unused)) int locked = (fake_lock(), 0)
static inline void end_locked(const int *unused) {
    (void)unused;
    fake_unlock();
}

/* Under the lock. */
void check_context(const char *call, CUcontext context);

/* Whether a fatal error has made CUPTI finalise itself. */
bool finalised(void);

/* A function of the real library. */
void *real_function(const char *name);
#define REAL(name) ((__typeof__(&(name)))real_function(#name))

void activity_queued(struct fake_work *work);
void activity_ran(const struct fake_work *work);
void activity_returning(void);
void activity_exiting(void);
bool activity_traces_kernels(void);
void activity_stop_kernels(void);

size_t record_size(CUpti_ActivityKind kind);
void record_write(const struct fake_work *work, bool timed);

void sampling_launching(const struct fake_work *work);
void sampling_ran(const struct fake_work *work);
void sampling_loading(CUmodule module, bool load);
void sampling_gone(CUcontext context);
void sampling_exiting(void);
bool sampling_started(void);

void lines_hash(CUmodule module);
