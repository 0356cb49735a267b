/* takt pack */
#include "cli/cli.h"

#include "base/system.h"
#include "profile/bundle.h"
#include "profile/locate.h"
#include "profile/samples.h"
#include "render/output.h"
#include "store/events.h"
#include "store/folder.h"
#include "store/pack.h"
#include "store/scrub.h"
#include "store/stage.h"
#include "timeline/stream.h"
#include "timeline/timeline.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    /* A small archive can afford zstd's slow levels. */
    SMALL_ARCHIVE = 16 << 20,
    SMALL_LEVEL = 15,
    LARGE_LEVEL = 3,
};

static const char zeros[2 * PACK_BLOCK];

/* A temporary file that has no name, and so goes however the command ends. */
static struct output *scratch_open(struct job *job) {
    char path[STAGED_SIZE];
    stage_choose(path);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        job_fail(job, errno, "cannot make a temporary file: set TMPDIR to a local folder");
    unlink(path);
    struct opened *file = mapped_adopt(job, "a temporary file", fd);
    struct output *output = output_open(job, job_format(job, "/proc/self/fd/%d", fd));
    output->name =
        job_format(job, "a temporary file in '%s'",
                   job_quote(job, job_copy(job, path, (size_t)(strrchr(path, '/') - path))));
    job_free(file);
    return output;
}

static struct opened *scratch_read(struct job *job, struct output *scratch) {
    output_check(job, scratch->stream, scratch->name);
    struct opened *file =
        mapped_file(job, job_format(job, "/proc/self/fd/%d", fileno(scratch->stream)));
    job_free(scratch);
    return file;
}

static struct opened *decode(struct job *job, struct opened *file) {
    struct output *scratch = scratch_open(job);
    stream_decode(job, file, scratch);
    return scratch_read(job, scratch);
}

__attribute__((constructor)) static void offer_decoder(void) {
    bundle_decoder = decode;
}

static void put_member(struct job *job, struct output *to, const char *name, const void *bytes,
                       size_t size) {
    if (strlen(name) >= PACK_NAME_SIZE)
        job_fail(job, ENAMETOOLONG, "the name '%s' is too long to pack", job_quote(job, name));
    char header[PACK_BLOCK];
    pack_describe(header, name, size, 0);
    fwrite(header, 1, sizeof header, to->stream);
    fwrite(size ? bytes : zeros, 1, size, to->stream);
    fwrite(zeros, 1, ROUND_UP(size, PACK_BLOCK) - size, to->stream);
    output_check(job, to->stream, to->name);
}

/* Those that are stored, and those that can still be found on this machine. */
static void put_symbols(struct profile *profile, struct output *to) {
    struct job *job = profile->job;
    const struct symbols *symbols = samples_gather(profile)->symbols;
    if (!symbols)
        return;
    struct file_start start = file_start_of(SYMBOLS_MAGIC, sizeof start);
    const struct span *stored = bundle_map(profile, SYMBOLS_FILE);
    size_t kept = sizeof start;
    for (struct symbol_record record; stored && kept + sizeof record <= stored->size;
         kept += record.size) {
        memcpy(&record, stored->bytes + kept, sizeof record);
        if (!record.size || record.size > stored->size - kept)
            break;
    }
    char *bytes = job_alloc(job, kept + symbols->found.count, 1);
    memcpy(bytes, kept > sizeof start ? stored->bytes : (char *)&start, kept);
    if (symbols->found.count)
        memcpy(bytes + kept, symbols->found.items, symbols->found.count);
    put_member(job, to, SYMBOLS_FILE, bytes, kept + symbols->found.count);
}

static void put_trace(struct profile *profile, const struct source *source, struct output *to) {
    struct job *job = profile->job;
    struct extent extent;
    struct opened *file = locate_trace(profile, source, &extent);
    if (!file)
        return;
    struct span *trace = mapped_part(job, file, extent.offset, extent.size, false);
    put_member(job, to,
               job_format(job, "%s%s", locate_trace_path(job, basename(source->file)),
                          extent.compressed ? COMPRESSED_SUFFIX : ""),
               trace->bytes, trace->size);
    job_free(trace);
    job_free(file);
}

static void put_process(struct profile *profile, const struct source *source, bool with_trace,
                        struct output *to) {
    struct loaded *loaded = profile_load(profile, source);
    if (!loaded)
        return;
    struct process_header header = loaded->image->header;
    header.copied |= loaded->image->forgiving && !loaded->image->cut;
    header.size = loaded->image->cut ? header.size : MIN(header.size, loaded->mapping->size);
    size_t size = MIN(header.size, loaded->mapping->size) / sizeof(uint64_t) * sizeof(uint64_t);
    char *bytes = job_alloc(profile->job, size, 1);
    reader_copy(bytes, loaded->mapping->bytes, size);
    memcpy(bytes, &header, sizeof header);
    scrub_process(bytes, size, with_trace);
    if (with_trace && header.trace_size)
        put_trace(profile, source, to);
    put_member(profile->job, to, basename(source->file), bytes, size);
    job_free(bytes);
    profile_unload(profile, loaded);
}

struct choices {
    const char *output;
    int64_t trace;
};

static const struct option_row choices_table[] = {
    {"output", OPTION_TEXT, offsetof(struct choices, output), "FILE", "the file to write",
     .letter = 'o'},
    {"trace", OPTION_SWITCH, offsetof(struct choices, trace), .help = "keep the trace too"},
    {0},
};

static int pack(struct job *job, char **words) {
    struct choices choices = {0};
    const struct flag_group groups[] = {{"Options", choices_table, .target = &choices}, {0}};
    char **operands = flags_parse(job, &pack_command, groups, words, false);
    if (!operands)
        return 0;
    if (!choices.output)
        job_fail(job, EINVAL, "name the file to write: 'takt pack [PROFILE] -o FILE'");
    stream_require_zstd(job);
    struct profile *profile = profile_open(job, profile_operand(job, operands), -1);
    if (choices.trace)
        timeline_require(profile);

    struct output *scratch = scratch_open(job);
    const struct span *run = bundle_map(profile, RUN_FILE);
    if (run)
        put_member(job, scratch, RUN_FILE, run->bytes, run->size);
    put_symbols(profile, scratch);
    FOR_EACH (source, profile->sources)
        put_process(profile, source, choices.trace, scratch);
    fwrite(zeros, 1, sizeof zeros, scratch->stream);

    struct opened *archive = scratch_read(job, scratch);
    struct output *output = output_open(job, choices.output);
    stream_encode(job, archive, output, archive->size < SMALL_ARCHIVE ? SMALL_LEVEL : LARGE_LEVEL);
    output_close(job, output);
    print_warnings(profile);
    return 0;
}

const struct command pack_command = {
    "pack", "[PROFILE]", "Write a whole profile as one small file, which every command reads",
    pack};
