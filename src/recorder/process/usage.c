#include "recorder/process/usage.h"

#include "base/digits.h"
#include "base/os/proc.h"
#include "recorder/process/state.h"
#include "store/write/cpu_time.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static uint64_t read_peak(void) {
    char text[1536];
    struct signal_guard guard;
    signal_guard_begin(&guard);
    read_text_file("/proc/self/status", text, sizeof text);
    signal_guard_end(&guard);
    const char *line = strstr(text, "\nVmHWM:");
    if (!line || !strchr(line + 1, '\n'))
        return 0;
    while (*++line != '\n' && (*line < '0' || *line > '9'))
        continue;
    return digits_read(line) << 10;
}

static void set(struct cpu_time *field, struct cpu_time time) {
    STORE(field->user_ns, time.user_ns);
    STORE(field->system_ns, time.system_ns);
}

void usage_note_children(struct process_header *header) {
    set(&header->children, cpu_time_of(RUSAGE_CHILDREN));
}

void usage_note(struct process_header *header, bool exactly) {
    struct rusage usage = {0};
    getrusage(RUSAGE_SELF, &usage);
    set(&header->used, cpu_time_since(process->used_before, cpu_time_in(&usage)));
    /* This figure survives an exec, so it is this program's only once it has risen. */
    uint64_t peak = (uint64_t)usage.ru_maxrss << 10;
    uint64_t first = LOAD(process->first_peak);
    if (!first)
        STORE(process->first_peak, peak);
    /* Reports compare the peaks of ranks, so any other process can wait until it has grown. */
    if (!first && header->rank < 0)
        return;
    if (!first || peak <= first) {
        exactly |= syscall(SYS_gettid) == header->identity.pid;
        uint64_t own = exactly ? read_peak() : 0;
        peak = own || !exactly ? own : peak;
    }
    if (peak > LOAD(header->peak_resident))
        STORE(header->peak_resident, peak);
}
