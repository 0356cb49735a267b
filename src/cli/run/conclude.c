#include "cli/run/conclude.h"

#include "cli/cli.h"
#include "cli/finish.h"
#include "cli/run/place.h"
#include "reader/output/output.h"
#include "reader/render/render.h"
#include "reader/topics/list.h"
#include "store/files/folder.h"

#include <errno.h>
#include <unistd.h>

void conclude_check_query(struct arena *arena, struct query *query) {
    query->format = format_for(query->format, NULL);
    struct query syntax = *query;
    syntax.any_counter = true;
    report_plan(all_topics, profile_of_self(arena, NULL), syntax);
}

static void write_report(struct arena *arena, void *data) {
    const struct ending *ending = data;
    struct profile *profile = profile_open(arena, ending->folder, -1, NULL);
    struct report *report = report_build(all_topics, profile, ending->query);
    if (ending->query.format == FORMAT_HTML) { /* The program's own messages would spoil it. */
        struct output *page =
            output_replace(arena, arena_format(arena, "%s/" PAGE_FILE, ending->folder));
        report_write(report, page->stream, page->name);
        output_close(arena, page);
        fprintf(stderr, "report: %s/" PAGE_FILE "\n", ending->shown);
        return;
    }
    report_write(report, stderr, "the standard error");
    if (ending->query.format == FORMAT_CSV)
        print_warnings(&profile->warnings);
}

/* No failure here may change the exit status. */
static void report_on(struct ending ending) {
    static char buffer[1 << 16];
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    char message[ARENA_MESSAGE_SIZE];
    int error = arena_run(write_report, &ending, message);
    if (error)
        fprintf(stderr, "takt: %s\n", message);
    if (error == -EINVAL) { /* A metric names a counter that the program never added to. */
        ending.query.define = ending.query.columns = ending.query.sort = NULL;
        arena_run(write_report, &ending, message);
    }
    if (ending.query.format == FORMAT_TEXT)
        fprintf(stderr, "profile: %s\n", ending.shown);
    fflush(stderr);
}

/* Does a job whose failure is only a remark. */
static void try_to(void (*work)(struct arena *arena, void *folder), char *folder,
                   const char *otherwise) {
    char message[ARENA_MESSAGE_SIZE];
    if (arena_run(work, folder, message) != 0)
        fprintf(stderr, "takt: %s: %s\n", otherwise, message);
    fflush(stderr);
}

void conclude_recover(char *folder) {
    if (access(folder, F_OK) == 0)
        try_to(finish_recover, folder, "some data stays on this node");
}

void conclude(void *data, bool reports, bool last) {
    const struct ending *ending = data;
    const struct settings *settings = ending->settings;
    if (last && ending->awaits_spawned)
        arena_run(finish_await_spawned, ending->folder, (char[ARENA_MESSAGE_SIZE]){0});
    if (last) {
        folder_update(ending->folder, ending->run);
        conclude_recover(ending->folder);
    }
    if (reports && ending->unprofiled)
        fprintf(stderr, "takt: %s\n", ending->unprofiled);
    if (settings->sample != SAMPLE_OFF || settings->mpi != MPI_CHOICE_OFF)
        try_to(finish_symbols, ending->folder, "the symbols were not stored");
    if (reports && !ending->silent)
        report_on(*ending);
    if (last && settings->trace && settings->trace_compress)
        try_to(finish_compress, ending->folder, "the trace stays uncompressed");
    if (last && settings->pack_ranks && access(ending->folder, F_OK) == 0)
        try_to(finish_pack, ending->folder, "the processes stay in files of their own");
}
