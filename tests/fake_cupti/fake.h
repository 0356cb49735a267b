/* A strict stand-in for NVIDIA's driver, CUPTI and NVML, for the tests alone. See README.md.
 *
 * This is what the driver shares with the other two libraries, and with the tests' programs. */
#pragma once

#include <cupti.h>
#include <cupti_pcsampling.h>

#include <stdbool.h>
#include <stdint.h>

enum {
    FAKE_BREACH_STATUS = 86,
    FAKE_DEVICES = 2,
    FAKE_CONTEXTS = 4,
    FAKE_POISON = 0xdd,
    FAKE_END_CAPTURE_TO_CIG = 1400, /* The id of a call that is newer than the headers. */
};

/* Prints which rule was broken, and ends the process. */
__attribute__((noreturn, format(printf, 2, 3))) void fake_breach(const char *rule,
                                                                 const char *format, ...);

/* The text after "NAME=" in FAKE_CUDA, or "1" for a bare NAME, or NULL. */
const char *fake_switch(const char *name);
uint64_t fake_number(const char *name, uint64_t otherwise);

/* Counts a call, and returns the error that FAKE_CUDA asks of it, or 0. */
int fake_fault(const char *call);

/* Adds to a figure of FAKE_CUDA_LOG, and returns the sum. `name` must live for good. */
uint64_t fake_count(const char *name, uint64_t amount);
uint64_t fake_counted(const char *name);

/* Guards all state. It is never held while a tool's code runs. */
void fake_lock(void);
void fake_unlock(void);

void *fake_allocate(size_t size);
void fake_poison(void *memory, size_t size);
int64_t fake_now(void);
void fake_sleep(int64_t ns);
bool fake_forked(void);

/* What the calling thread is in the middle of. */
enum fake_inside {
    IN_NOTHING,
    IN_API_CALLBACK,
    IN_OTHER_CALLBACK,
    IN_STREAM_DESTROY,
    IN_BUFFER_CALLBACK,
};
extern _Thread_local enum fake_inside fake_inside;

/* One line of a module's description: an instruction, and its samples in each microsecond. */
struct fake_pc {
    char function[256], file[256], reason[64];
    unsigned line, offset, weight;
};

/* Reads the next line of a description, and returns false at its end. */
bool fake_read_pc(const char **text, struct fake_pc *pc);

struct CUctx_st {
    bool live;
    uint32_t id;
    int device;
    int captures;
};

struct CUmod_st {
    uint32_t id;
    CUcontext context;
    bool announced;
    char *cubin;
    size_t size;
    char *description;
    uint64_t crc;
};

struct CUfunc_st {
    CUmodule module;
    char *name; /* Shared by all its records, and never freed. */
    struct CUfunc_st *next;
};

/* A kernel, a copy or a memset. It stays queued until somebody waits for it. */
struct fake_work {
    struct fake_work *next;
    CUpti_ActivityKind kind;
    CUpti_ActivityMemcpyKind direction;
    CUcontext context;
    CUfunction function;
    uint32_t stream, correlation, graph;
    uint64_t bytes;
    uint64_t number;         /* Counts up as work is queued. */
    int64_t start, duration; /* On CLOCK_MONOTONIC. */
    void *record, *buffer;   /* Where CUPTI has made room for it. */
};

/* What CUPTI hears from the driver. Only `ran`, `loading` and `gone` are called under the lock. */
struct fake_tool {
    void (*callback)(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
    void (*queued)(struct fake_work *work);
    void (*ran)(const struct fake_work *work);
    void (*returning)(void);
    void (*loading)(CUmodule module, bool load);
    void (*hash)(CUmodule module);
    void (*gone)(CUcontext context);
    void (*fatal)(void);
    void (*exiting)(void);
};
extern const struct fake_tool *_Atomic fake_tool;

/* How many threads other than the caller are inside a launch. */
int fake_others_launching(void);

/* A call of either API, between its two callbacks. */
struct fake_call {
    CUpti_CallbackDomain domain;
    CUpti_CallbackId id;
    const char *name, *symbol;
    const void *parameters;
    uint64_t scratch;
    uint32_t correlation;
    bool outermost;
};
void fake_enter(struct fake_call *call);
CUresult fake_leave(struct fake_call *call, CUresult result);

/* The GPU gets through all that is queued, though nobody waits for it. */
void fake_settle(void);

/* Work that the GPU starts by itself, after the stream's own: a child kernel, a graph that a kernel
 * launches, or a migration, which takes a nanosecond for each byte. */
void fake_follow(CUstream stream, CUpti_ActivityKind kind, CUfunction function, int64_t ns);

/* While it is held, a stream's work waits for the host. Waiting for that work is a hang. */
void fake_hold(CUstream stream, bool held);

/* What NVML reads from now on, in percent. */
void fake_utilise(unsigned gpu, unsigned memory);
void fake_utilisation(unsigned *gpu, unsigned *memory);
