#include "cli/scratch.h"

#include "store/files/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct output *scratch_open(struct arena *arena) {
    char path[STAGED_SIZE];
    stage_choose(path);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        arena_fail(arena, errno, "cannot make a temporary file: set TMPDIR to a local folder");
    unlink(path);
    struct opened *file = mapped_adopt(arena, "a temporary file", fd);
    struct output *output = output_open(arena, arena_format(arena, "/proc/self/fd/%d", fd));
    output->name = arena_format(
        arena, "a temporary file in '%s'",
        arena_quote(arena, arena_copy(arena, path, (size_t)(strrchr(path, '/') - path))));
    arena_free(file);
    return output;
}

struct opened *scratch_read(struct arena *arena, struct output *scratch) {
    output_check(arena, scratch->stream, scratch->name);
    struct opened *file =
        mapped_file(arena, arena_format(arena, "/proc/self/fd/%d", fileno(scratch->stream)));
    arena_free(scratch);
    return file;
}
