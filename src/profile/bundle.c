#include "profile/bundle.h"

#include "store/pack.h"

#include <errno.h>
#include <sys/stat.h>

#define ZSTD_FRAME "\x28\xb5\x2f\xfd"

struct opened *(*bundle_decoder)(struct job *job, struct opened *file);

void bundle_open(struct profile *profile) {
    struct job *job = profile->job;
    struct stat status;
    if (stat(profile->folder, &status) != 0 || S_ISDIR(status.st_mode))
        return;
    struct opened *file = S_ISREG(status.st_mode) ? mapped_file(job, profile->folder) : NULL;
    char start[sizeof ZSTD_FRAME] = "";
    if (file && mapped_read(job, file, 0, start, strlen(ZSTD_FRAME)) && bundle_decoder &&
        strcmp(start, ZSTD_FRAME) == 0)
        file = bundle_decoder(job, file);
    if (!file || pack_next(file->fd, &(uint64_t){0}, &(struct pack_member){.size = 0}) <= 0)
        job_fail(job, ENOTDIR,
                 "cannot open the profile '%s': a profile is a folder, or a file that 'takt pack' "
                 "made, and this is neither",
                 job_quote(job, profile->folder));
    profile->bundle = job_format(job, "/proc/self/fd/%d", file->fd);
}

struct span *bundle_map(struct profile *profile, const char *name) {
    struct job *job = profile->job;
    if (!profile->bundle)
        return mapped_open(job, job_format(job, "%s/%s", profile->folder, name));
    struct opened *file = mapped_file(job, profile->bundle);
    struct span *span = NULL;
    struct pack_member member;
    for (uint64_t at = 0; file && !span && pack_next(file->fd, &at, &member) > 0;)
        if (strcmp(member.name, name) == 0)
            span = mapped_part(job, file, member.offset, member.size, false);
    job_free(file);
    return span;
}
