/* Finds tiny accesses, many syncs, storms of opens, and one rank that writes for all. */
#include "reader/report/findings.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/topics/account/account.h"
#include "reader/topics/files/files.h"

#include <inttypes.h>

#define LEAST_STAKE 0.05
#define MOST_BYTES 0.9

enum {
    MANY_CALLS = 1000,
    MANY_SYNCS = 20,
    TINY_CLASSES = 2, /* Under 512 bytes. */
    WIDEST_NAME = 60,
};

static const char *name_of(const struct table *files, const struct file_row *file) {
    return name_shown(files->schema->arena, table_label(files, table_row_of(files, file)),
                      WIDEST_NAME);
}

static struct finding finding_of(const struct report *report, const char *kind, double ns) {
    double wall_ns = (double)report->profile->wall_ns;
    return (struct finding){kind, MIN(ns, wall_ns), .least_ns = LEAST_STAKE * wall_ns};
}

/* The file that has most of the time in one kind of call. */
static const struct file_row *slowest(const struct table *files, enum io_call call) {
    const struct file_row *most = table_record(files, 1);
    FOR_RECORDS (const struct file_row, file, files)
        most = file->ns[call] > most->ns[call] ? file : most;
    return most;
}

static double tiny_calls(const struct file_row *file, enum io_call call) {
    double count = 0;
    for (size_t i = 0; i < TINY_CLASSES; i++)
        count += (double)file->sizes[call][i];
    return count;
}

static void find_tiny(struct report *report, const struct table *files, enum io_call call) {
    const struct file_row *most = NULL;
    FOR_RECORDS (const struct file_row, file, files)
        if (tiny_calls(file, call) >= MAX(MANY_CALLS, MOST_BYTES * (double)file->calls[call]) &&
            (!most || file->most_ns[call] > most->most_ns[call]))
            most = file;
    if (most)
        report_find(report, finding_of(report, "tiny_io", (double)most->most_ns[call]),
                    "%s is %s in %s calls of %s on average; a buffer would make them fewer",
                    name_of(files, most), call == IO_READ ? "read" : "written",
                    COUNT(most->calls[call]),
                    BYTES((double)most->bytes[call] / (double)most->calls[call]));
}

/* The others wait if they are in MPI for about as long as it writes. */
static void find_lone_writer(struct report *report, const struct table *files) {
    const struct file_row *all = table_record(files, 0);
    const struct account *account = report_state(report, &account_topic);
    const struct states *states = table_record(account->whole, 0);
    uint32_t others = report->profile->ranks - 1;
    if (!others || (double)all->most_written < MOST_BYTES * (double)all->bytes[IO_WRITE])
        return;
    struct finding finding = finding_of(
        report, "one_writer", MIN((double)all->writer_ns, (double)states->ns[IN_MPI] / others));
    finding.ranks = arena_format(report->arena, "%" PRId64, all->writer);
    report_find(
        report, finding,
        "Rank %s writes %s, mostly to %s, while the others wait; they could share the writing",
        finding.ranks, BYTES(all->most_written), name_of(files, slowest(files, IO_WRITE)));
}

void files_find(struct report *report, const struct table *files) {
    if (!table_has_rows(files))
        return;
    const struct file_row *all = table_record(files, 0);
    double ranks = report->profile->ranks;
    find_tiny(report, files, IO_READ);
    find_tiny(report, files, IO_WRITE);
    const struct file_row *synced = slowest(files, IO_SYNC);
    if (all->calls[IO_SYNC] >= MANY_SYNCS)
        report_find(
            report,
            finding_of(report, "syncs",
                       MAX((double)all->ns[IO_SYNC] / ranks, (double)synced->most_ns[IO_SYNC])),
            "Files are synced %s times, with most of that time on %s", COUNT(all->calls[IO_SYNC]),
            name_of(files, synced));
    if (capped_sum(all->calls[IO_OPEN], all->calls[IO_METADATA]) >= MANY_CALLS)
        report_find(
            report,
            finding_of(report, "opens",
                       ((double)all->ns[IO_OPEN] + (double)all->ns[IO_METADATA]) / ranks),
            "There are %s opens and %s calls such as stat, with most of that time on %s",
            COUNT(all->calls[IO_OPEN]), COUNT(all->calls[IO_METADATA]),
            name_of(files, slowest(files, all->ns[IO_OPEN] > all->ns[IO_METADATA] ? IO_OPEN
                                                                                  : IO_METADATA)));
    find_lone_writer(report, files);
}
