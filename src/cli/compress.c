/* takt compress */
#include "cli/cli.h"

#include "profile/profile.h"
#include "timeline/stream.h"
#include "timeline/timeline.h"

void compress_traces(const struct profile *profile) {
    FOR_EACH (source, profile->sources) {
        /* A process may append to its trace for as long as it lives, and one on another machine
         * cannot be seen from here. */
        bool elsewhere = source->identity.boot != identity_boot();
        if (elsewhere ? source->state != PROCESS_RUNNING : !identity_alive(&source->identity))
            stream_compress(profile->job, stream_path(profile->job, source->file));
    }
}

static int compress(struct job *job, char **words) {
    char **operands = flags_parse(job, &compress_command, &(struct flag_group){0}, words, false);
    if (!operands)
        return 0;
    const struct profile *profile = profile_open(job, profile_operand(job, operands), -1);
    timeline_require(profile);
    compress_traces(profile);
    return 0;
}

const struct command compress_command = {
    "compress", "[PROFILE]",
    "Compress the traces of the processes that have ended, as takt run does", compress};
