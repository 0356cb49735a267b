/* Finds the processes of a profile. */
#include "profile/profile.h"

#include "base/system.h"
#include "profile/summary.h"
#include "store/mapped.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

static struct profile *profile_new(struct job *job) {
    static const char *const built_in[] = {"flop",       "alloc_count", "alloc_bytes", "free_count",
                                           "free_bytes", "send_count",  "send_bytes",  "recv_count",
                                           "recv_bytes", "coll_count",  "coll_bytes",  "custom1",
                                           "custom2",    "custom3",     "custom4",     "custom5"};
    struct profile *profile = job_alloc(job, 1, sizeof *profile);
    profile->job = job;
    profile->complete = true;
    for (size_t i = 0; i < COUNT_OF(built_in); i++)
        texts_add(job, &profile->counters, built_in[i]);
    return profile;
}

static void close_folder(void *memory) {
    DIR **folder = memory;
    if (*folder)
        closedir(*folder);
}

static void list_processes(struct job *job, const char *folder, struct texts *files) {
    DIR **listing = job_resource(job, sizeof(DIR *), close_folder);
    *listing = opendir(folder);
    int error = errno;
    if (!*listing)
        job_fail(job, error, "cannot open the profile '%s': %s", job_quote(job, folder),
                 error == ENOTDIR ? "a profile is a folder, and this is not one"
                                  : error_text(error));
    for (const struct dirent *entry; (entry = readdir(*listing));) {
        const char *dot = strrchr(entry->d_name, '.');
        if (dot && *entry->d_name != '.' && strcmp(dot, PROCESS_SUFFIX) == 0)
            texts_add(job, files, entry->d_name);
    }
    job_free(listing);
}

/* Reads the run file, and adds the processes that it lists. Returns false if it is not whole. */
static bool read_run(struct profile *profile, struct texts *files) {
    struct job *job = profile->job;
    const char *path = job_format(job, "%s/" RUN_FILE, profile->folder);
    struct span *file = mapped_open(job, path);
    if (!file ||
        !reader_check_start(job, path, file->bytes, file->size, RUN_MAGIC, sizeof profile->run))
        return false;
    reader_copy(&profile->run, file->bytes, sizeof profile->run);
    profile->run.command[sizeof profile->run.command - 1] = 0;
    uint64_t at = sizeof profile->run;
    for (; at + MEMBER_SIZE <= file->size; at += MEMBER_SIZE) {
        const char *name = file->bytes + at;
        if (!memchr(name, 0, MEMBER_SIZE) || strchr(name, '/'))
            job_fail(job, EILSEQ, "'%s' is damaged at byte %" PRIu64 ": no file name stands here",
                     job_quote(job, path), at);
        if (*name) /* Appends from several machines can leave a hole. */
            texts_add(job, files, name);
    }
    bool whole = at == file->size;
    job_free(file);
    return whole;
}

/* Returns false if the process's file is missing, or ends before its header does. */
static bool add_source(struct profile *profile, const char *name, int64_t rank) {
    struct job *job = profile->job;
    const char *path = job_format(job, "%s/%s", profile->folder, name);
    struct span *file = mapped_open(job, path);
    struct process_header header;
    bool whole = file && reader_check_start(job, path, file->bytes, file->size, PROCESS_MAGIC,
                                            sizeof header);
    if (whole)
        reader_copy(&header, file->bytes, sizeof header);
    else
        PROFILE_WARN(profile, "the data of one process is lost: '%s' %s", job_quote(job, name),
                     file ? "ends before its header does" : "is missing, or could not be written");
    job_free(file);
    if (whole && (rank < 0 || MAX(header.rank, 0) == rank))
        *ARRAY_PUSH(job, profile->sources) = (struct source){
            path,        NULL, header.identity, (uint32_t)MAX(header.rank, 0), header.first.real_ns,
            header.state};
    return whole;
}

static int by_rank(const void *left, const void *right) {
    const struct source *a = left;
    const struct source *b = right;
    int order = a->rank != b->rank ? COMPARE(a->rank, b->rank)
                                   : COMPARE(a->real_began_ns, b->real_began_ns);
    return order ? order : strcmp(a->file, b->file);
}

struct profile *profile_open(struct job *job, const char *folder, int64_t rank) {
    struct profile *profile = profile_new(job);
    profile->folder = folder;
    struct texts files = {0};
    list_processes(job, folder, &files);
    bool run_is_whole = read_run(profile, &files);
    if (!profile->run.start.version && !files.count)
        job_fail(job, EINVAL,
                 "'%s' is not a takt profile: it has no whole " RUN_FILE " and no process file",
                 job_quote(job, folder));
    if (!run_is_whole)
        PROFILE_WARN(profile, "the file " RUN_FILE
                              " is missing or cut short, so a lost process would go unnoticed");
    size_t found = 0;
    FOR_EACH (name, files)
        found += add_source(profile, *name, rank);
    profile->complete = run_is_whole && found == files.count;
    if (rank >= 0 && !profile->sources.count && (rank || found))
        job_fail(job, ENOENT, "'%s' has no rank %" PRId64, job_quote(job, folder), rank);
    if (profile->sources.count)
        qsort(profile->sources.items, profile->sources.count, sizeof(struct source), by_rank);
    profile_summarise(profile);
    return profile;
}

struct profile *profile_of_self(struct job *job, const struct store *store) {
    struct profile *profile = profile_new(job);
    if (store)
        *ARRAY_PUSH(job, profile->sources) =
            (struct source){"this process's data", store, .identity = store->header->identity};
    profile_summarise(profile);
    return profile;
}
