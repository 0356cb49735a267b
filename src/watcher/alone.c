#include "watcher/alone.h"

#include "base/elf/elf.h"
#include "base/os/proc.h"
#include "base/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_VARIABLES = 256
};

/* The loader, run as a program, has no loader either, but it has a name as a library. */
bool alone_is_static(int32_t pid) {
    char path[PROC_PATH_SIZE];
    struct elf elf = elf_of_path(proc_path(path, pid, "/exe"));
    const Elf64_Phdr *segment = elf_segment(&elf, PT_DYNAMIC);
    size_t count = segment ? segment->p_filesz / sizeof(Elf64_Dyn) : 0;
    const Elf64_Dyn *entries =
        segment ? elf_part(&elf, segment->p_offset, count, sizeof *entries) : NULL;
    bool is_static = elf.bytes && !elf_segment(&elf, PT_INTERP);
    for (size_t i = 0; entries && i < count; i++)
        is_static &= entries[i].d_tag != DT_SONAME;
    elf_close(&elf);
    return is_static;
}

struct variables {
    char *items[MOST_VARIABLES + 1];
    size_t count;
};

static bool keep_launchers(char *variable, void *data) {
    struct variables *kept = data;
    if (patterns_match("OMPI_COMM_*,PMI*,FLUX_*,SLURM_*,MPI_LOCAL*", variable) &&
        (kept->items[kept->count] = strdup(variable)))
        kept->count++;
    return kept->count == MOST_VARIABLES;
}

/* The watcher has one thread, and so can borrow another process's variables. */
struct ranking alone_ranking(int32_t pid) {
    char path[PROC_PATH_SIZE];
    struct variables theirs = {{NULL}, 0};
    scan_file(proc_path(path, pid, "/environ"), 0, keep_launchers, &theirs);
    char **own = environ;
    environ = theirs.items;
    struct ranking ranking = launcher_ranking();
    environ = own;
    while (theirs.count)
        free(theirs.items[--theirs.count]);
    return ranking;
}

void alone_describe(struct process_header *header, bool has_ranks) {
    char link[PROC_PATH_SIZE];
    char path[PATH_MAX] = "";
    if (readlink(proc_path(link, header->identity.pid, "/exe"), path, sizeof path - 1) > 0)
        text_copy(header->program, sizeof header->program, basename(path));
    header->is_alone = true;
    struct ranking ranking = alone_ranking(header->identity.pid);
    if (has_ranks && header->rank < 0 && !ranking.world) {
        header->rank = ranking.rank;
        header->ranks = ranking.ranks;
    }
}
