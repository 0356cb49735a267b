/* takt compress */
#include "cli/cli.h"

#include "cli/finish.h"
#include "profile/profile.h"
#include "timeline/timeline.h"

#include <errno.h>

static int compress(struct job *job, char **words) {
    char **operands = flags_parse(job, &compress_command, &(struct flag_group){0}, words, false);
    if (!operands)
        return 0;
    char *folder = (char *)profile_operand(job, operands);
    const struct profile *profile = profile_open(job, folder, -1);
    if (profile->bundle)
        job_fail(job, EINVAL, "'%s' is packed already", job_quote(job, folder));
    bool staged = false;
    FOR_EACH (source, profile->sources)
        staged |= source->staged;
    if (profile->job_ranks < 2 && !staged)
        timeline_require(profile);
    finish_recover(job, folder);
    finish_compress(job, folder);
    finish_pack(job, folder);
    return 0;
}

const struct command compress_command = {
    "compress", "[PROFILE]",
    "Compress the traces and pack the ranks that have ended, as takt run does", compress};
