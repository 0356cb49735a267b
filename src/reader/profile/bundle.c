#include "reader/profile/bundle.h"

#include "store/files/pack.h"

#include <errno.h>
#include <sys/stat.h>

#define ZSTD_FRAME "\x28\xb5\x2f\xfd"

void bundle_open(struct profile *profile, bundle_decoder *decode) {
    struct arena *arena = profile->arena;
    struct stat status;
    if (stat(profile->folder, &status) != 0 || S_ISDIR(status.st_mode))
        return;
    struct opened *file = S_ISREG(status.st_mode) ? mapped_file(arena, profile->folder) : NULL;
    char start[sizeof ZSTD_FRAME] = "";
    if (file && mapped_read(arena, file, 0, start, strlen(ZSTD_FRAME)) && decode &&
        strcmp(start, ZSTD_FRAME) == 0)
        file = decode(arena, file);
    if (!file || pack_next(file->fd, &(uint64_t){0}, &(struct pack_member){.size = 0}) <= 0)
        arena_fail(
            arena, ENOTDIR,
            "cannot open the profile '%s': a profile is a folder, or a file that 'takt pack' "
            "made, and this is neither",
            arena_quote(arena, profile->folder));
    profile->bundle = arena_format(arena, "/proc/self/fd/%d", file->fd);
}

struct span *bundle_map(struct profile *profile, const char *name) {
    struct arena *arena = profile->arena;
    if (!profile->bundle)
        return mapped_open(arena, arena_format(arena, "%s/%s", profile->folder, name));
    struct opened *file = mapped_file(arena, profile->bundle);
    struct span *span = NULL;
    struct pack_member member;
    for (uint64_t at = 0; file && !span && pack_next(file->fd, &at, &member) > 0;)
        if (strcmp(member.name, name) == 0)
            span = mapped_part(arena, file, member.offset, member.size, false);
    arena_free(file);
    return span;
}
