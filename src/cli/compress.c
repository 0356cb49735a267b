/* takt compress */
#include "cli/cli.h"

#include "cli/finish.h"
#include "reader/profile/profile.h"
#include "reader/timeline/timeline.h"

#include <errno.h>

static int compress(struct arena *arena, char **words) {
    char **operands =
        flags_parse(arena, &compress_command, &(struct flag_section){0}, words, false);
    if (!operands)
        return 0;
    char *folder = (char *)profile_operand(arena, operands);
    const struct profile *profile = open_named(arena, folder, -1);
    if (profile->bundle)
        arena_fail(arena, EINVAL, "'%s' is packed already", arena_quote(arena, folder));
    bool staged = false;
    FOR_EACH (source, profile->sources)
        staged |= source->staged;
    if (profile->job_ranks < 2 && !staged)
        timeline_require(profile);
    finish_recover(arena, folder);
    finish_compress(arena, folder);
    finish_pack(arena, folder);
    return 0;
}

const struct command compress_command = {
    "compress", "[PROFILE]",
    "Compress the traces and pack the ranks that have ended, as takt run does", compress};
