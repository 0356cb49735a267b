/* takt pack */
#include "cli/cli.h"

#include "base/system.h"
#include "cli/scratch.h"
#include "reader/output/output.h"
#include "reader/profile/bundle.h"
#include "reader/profile/locate.h"
#include "reader/symbols/namesakes.h"
#include "reader/timeline/stream.h"
#include "reader/timeline/timeline.h"
#include "store/events.h"
#include "store/files/folder.h"
#include "store/files/pack.h"
#include "store/files/scrub.h"

#include <errno.h>
#include <string.h>

enum {
    /* A small archive can afford zstd's slow levels. */
    SMALL_ARCHIVE = 16 << 20,
    SMALL_LEVEL = 15,
    LARGE_LEVEL = 3,
};

static const char zeros[2 * PACK_BLOCK];

static void put_member(struct arena *arena, struct output *to, const char *name, const void *bytes,
                       size_t size) {
    if (strlen(name) >= PACK_NAME_SIZE)
        arena_fail(arena, ENAMETOOLONG, "the name '%s' is too long to pack",
                   arena_quote(arena, name));
    char header[PACK_BLOCK];
    pack_describe(header, name, size, 0);
    fwrite(header, 1, sizeof header, to->stream);
    fwrite(size ? bytes : zeros, 1, size, to->stream);
    fwrite(zeros, 1, ROUND_UP(size, PACK_BLOCK) - size, to->stream);
    output_check(arena, to->stream, to->name);
}

/* Those that are stored, and those that can still be found on this machine. */
static void put_symbols(struct profile *profile, struct output *to) {
    if (!profile->has_stacks && !profile->has_sites)
        return;
    struct span file = symbols_file(symbols_find_all(symbols_read(profile)));
    put_member(profile->arena, to, SYMBOLS_FILE, file.bytes, file.size);
}

static void put_trace(struct profile *profile, const struct source *source, struct output *to) {
    struct arena *arena = profile->arena;
    struct extent extent;
    struct opened *file = locate_trace(profile, source, &extent);
    if (!file)
        return;
    struct span *trace = mapped_part(arena, file, extent.offset, extent.size, false);
    put_member(arena, to,
               arena_format(arena, "%s%s", locate_trace_path(arena, basename(source->file)),
                            extent.compressed ? COMPRESSED_SUFFIX : ""),
               trace->bytes, trace->size);
    arena_free(trace);
    arena_free(file);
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
    char *bytes = arena_alloc(profile->arena, size, 1);
    reader_copy(bytes, loaded->mapping->bytes, size);
    memcpy(bytes, &header, sizeof header);
    scrub_process(bytes, size, with_trace);
    if (with_trace && header.trace_size)
        put_trace(profile, source, to);
    put_member(profile->arena, to, basename(source->file), bytes, size);
    arena_free(bytes);
    profile_unload(loaded);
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

static int pack(struct arena *arena, char **words) {
    struct choices choices = {0};
    const struct flag_section sections[] = {{"Options", choices_table, .target = &choices}, {0}};
    char **operands = flags_parse(arena, &pack_command, sections, words, false);
    if (!operands)
        return 0;
    if (!choices.output)
        arena_fail(arena, EINVAL, "name the file to write: 'takt pack [PROFILE] -o FILE'");
    stream_require_zstd(arena);
    struct profile *profile = open_named(arena, profile_operand(arena, operands), -1);
    if (choices.trace)
        timeline_require(profile);

    struct output *scratch = scratch_open(arena);
    const struct span *run = bundle_map(profile, RUN_FILE);
    if (run)
        put_member(arena, scratch, RUN_FILE, run->bytes, run->size);
    put_symbols(profile, scratch);
    FOR_EACH (source, profile->sources)
        put_process(profile, source, choices.trace, scratch);
    fwrite(zeros, 1, sizeof zeros, scratch->stream);

    struct opened *archive = scratch_read(arena, scratch);
    struct output *output = output_open(arena, choices.output);
    stream_encode(arena, archive, output,
                  archive->size < SMALL_ARCHIVE ? SMALL_LEVEL : LARGE_LEVEL);
    output_close(arena, output);
    print_warnings(&profile->warnings);
    return 0;
}

const struct command pack_command = {
    "pack", "[PROFILE]", "Write a whole profile as one small file, which every command reads",
    pack};
