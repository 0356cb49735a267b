#include "render/heap.h"

#include "profile/heap.h"
#include "render/output.h"
#include "render/units.h"

#include <inttypes.h>

enum {
    LONGEST_PATH = 4,
    WIDEST_STEP = 40
};

void heap_write(const struct report *report, const struct terminal *terminal) {
    struct heap_peak peak = heap_peak_of(report->profile);
    FILE *stream = terminal->stream;
    if (!peak.known)
        return;
    fprintf(stream, "heap: at most %s", readable((double)peak.bytes, UNIT_BYTES, false).text);
    if (report->profile->ranks > 1)
        fprintf(stream, ", on rank %u", peak.rank);
    else if (report->profile->sources.count > 1)
        fprintf(stream, ", in process %d", peak.pid);
    fputs(peak.path.count ? ", reached in " : "", stream);
    terminal_put_path(terminal, peak.path.items, peak.path.count, LONGEST_PATH, WIDEST_STEP);
    fputc('\n', stream);
}

void render_json_heap(const struct report *report, FILE *stream) {
    struct heap_peak peak = heap_peak_of(report->profile);
    if (!peak.known)
        return;
    fprintf(stream,
            ",\n  \"heap\": {\"peak_bytes\": %" PRId64 ", \"rank\": %u, \"pid\": %d, \"path\": ",
            peak.bytes, peak.rank, peak.pid);
    put_json_strings(stream, peak.path.items, peak.path.count);
    fputc('}', stream);
}
