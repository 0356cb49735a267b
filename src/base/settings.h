/* The recording options. One table gives the flags, the TAKT_* variables and the help. */
#pragma once

#include "base/option.h"

/* By default phases start the sampler, and `takt ctl` is not listened for. */
enum {
    SAMPLE_DEFAULT = -1,
    SAMPLE_ALWAYS,
    SAMPLE_PHASES,
    SAMPLE_OFF
};
enum {
    SAMPLER_AUTO,
    SAMPLER_TIMER
};

enum {
    MPI_CHOICE_AUTO,
    MPI_CHOICE_OPEN_MPI,
    MPI_CHOICE_MPICH,
    MPI_CHOICE_OFF
};

enum {
    STAGE_AUTO,
    STAGE_ALWAYS,
    STAGE_NEVER
};

struct settings {
    const char *output;
    const char *meta;
    const char *include;
    const char *exclude;
    int64_t level;
    int64_t record_depth;
    int64_t budget;
    int64_t clock;
    int64_t echo;
    int64_t max_name;
    int64_t max_depth;
    int64_t max_paths;
    int64_t trace;
    int64_t flight_recorder;
    const char *save_slow;
    int64_t trace_buffer;
    int64_t trace_compress;
    int64_t max_trace;
    int64_t sample;
    bool sample_implied; /* By `takt run`, with no flag or variable. */
    int64_t sample_rate;
    bool sample_rate_falls; /* It was not given. */
    int64_t tried_filters;
    int64_t sampler;
    int64_t sample_log;
    const char *sample_region;
    const char *sample_window;
    const char *sample_metrics;
    int64_t sample_delay;
    int64_t sample_duration;
    int64_t max_stacks;
    int64_t max_phases;
    const char *events;
    int64_t heap;
    int64_t io;
    int64_t max_files;
    int64_t mpi;
    int64_t openmp;
    int64_t starpu;
    int64_t kokkos;
    int64_t nvtx;
    int64_t gpu;
    int64_t gpu_sample;
    const char *sample_kernel;
    int64_t gpu_sample_serial;
    int64_t gpu_sample_period;
    int64_t gpu_sample_buffer;
    int64_t gpu_wait;
    const char *cupti;
    int64_t task_stats;
    int64_t task_reach;
    int64_t pack_ranks;
    int64_t stage;
    int64_t stage_interval;
};

extern const struct option_row settings_table[];

/* How the first process of a run tells its descendants where the profile is: "KIND:HASH:FOLDER".
 * KIND is R under `takt run` and L otherwise. HASH is that of TAKT_OUTPUT's text, so that a
 * descendant that is given another TAKT_OUTPUT starts a run of its own. */
#define RUN_VARIABLE "TAKT_JOIN_RUN"

/* How many seccomp filters `takt run` was started under, if they let perf_event_open be called. */
#define TRIED_FILTERS_VARIABLE "TAKT_JOIN_TRIED"

enum {
    VARIABLE_SIZE = 48
};

/* The variable of a row, such as TAKT_MAX_DEPTH. Returns `out`. */
char *settings_variable(const struct option_row *row, char out[VARIABLE_SIZE]);

/* Reads the defaults, then the environment. A bad variable is passed to `complain` and ignored. */
void settings_read(struct settings *settings, void (*complain)(const char *message));

/* How far a run has come, as one of its processes sees it. */
struct run_size {
    int64_t age_ns;
    int64_t sampled_ns;
    uint64_t processes;
    uint32_t ranks;
};

/* The mean CPU time between two interruptions of a thread. */
int64_t settings_sample_period(const struct settings *settings, struct run_size size);

bool settings_have_trigger(const struct settings *settings);

/* Writes the value of RUN_VARIABLE. Returns false if it does not fit. */
bool settings_describe_run(char *out, size_t size, bool supervised, const char *output,
                           const char *folder);

/* The folder of the run that this process belongs to, or NULL if it is the first. */
const char *settings_joined_run(const char *output, bool *supervised);
