/* Chooses what a study's runs are ordered by, and checks that they can be compared. */
#include "base/quantity.h"
#include "reader/scale/study.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define CORES "cores"

static bool varies(const struct study *study, const char *by) {
    double first = description_size(&study->all.items->description, by);
    FOR_EACH (run, study->all) {
        double size = description_size(&run->description, by);
        if (size < first || size > first)
            return true;
    }
    return false;
}

static const char *choose(struct study *study) {
    bool ranks = varies(study, "ranks");
    bool threads = varies(study, "threads");
    if (ranks || threads)
        return ranks && threads ? CORES : ranks ? "ranks" : "threads";
    const char *chosen = NULL;
    FOR_EACH (label, study->all.items->description.labels) {
        const char *key = arena_copy(study->arena, *label, strcspn(*label, "="));
        if (!varies(study, key))
            continue;
        if (chosen)
            arena_fail(study->arena, EINVAL,
                       "the runs differ in both '%s' and '%s': say with --by which is their size",
                       arena_quote(study->arena, chosen), arena_quote(study->arena, key));
        chosen = key;
    }
    return chosen ? chosen : CORES;
}

static void set_size(struct study *study, struct sized_run *run) {
    struct arena *arena = study->arena;
    const char *value = label_value(run->description.labels, study->by);
    run->size = description_size(&run->description, study->by);
    if (run->size > 0 && isfinite(run->size))
        return;
    if (value)
        arena_fail(arena, EINVAL, "in '%s', the label '%s' is '%s', and a size is a number above 0",
                   arena_quote(arena, run->path), arena_quote(arena, study->by),
                   arena_quote(arena, value));
    arena_fail(arena, EINVAL,
               "'%s' has no label '%s': --by takes ranks, threads, nodes, " CORES
               ", or the key of a label from 'takt run --meta KEY=VALUE'",
               arena_quote(arena, run->path), arena_quote(arena, study->by));
}

static void warn_if_unlike(struct study *study, const char *what, text_list a, text_list b) {
    FOR_EACH (own, b) {
        bool is_shared = !a.count;
        FOR_EACH (other, a)
            is_shared |= *own == *other;
        if (!is_shared)
            STUDY_WARN(study, "the runs differ in their %s, '%s' and '%s', as well as in size",
                       what, arena_quote(study->arena, *a.items), arena_quote(study->arena, *own));
    }
}

static void check_alike(struct study *study, const struct sized_run *first,
                        const struct sized_run *run) {
    struct arena *arena = study->arena;
    const struct description *a = &first->description;
    const struct description *b = &run->description;
    if (a->program && b->program && a->program != b->program && !study->takes_any_program)
        arena_fail(arena, EINVAL,
                   "'%s' is a run of %s, and '%s' of %s: a study is of one program; if these are "
                   "the same, add --any-program",
                   arena_quote(arena, first->path), arena_quote(arena, a->program),
                   arena_quote(arena, run->path), arena_quote(arena, b->program));
    warn_if_unlike(study, "CPUs", a->cpus, b->cpus);
    warn_if_unlike(study, "MPI libraries", a->mpi, b->mpi);
    warn_if_unlike(study, "compilers", a->compilers, b->compilers);
    if (!study->is_weak && first->arguments != run->arguments && !label_value(a->labels, study->by))
        STUDY_WARN(study, "%s",
                   "the program's arguments differ between the runs: if the problem grows with "
                   "them, add --weak");
}

void study_find_sizes(struct study *study) {
    struct arena *arena = study->arena;
    if (study->all.count < 2)
        arena_fail(arena, EINVAL, "a study needs whole runs of two sizes or more%s%s",
                   study->warnings.count ? ", and " : "",
                   study->warnings.count ? *study->warnings.items : "");
    study->by = study->by ? study->by : choose(study);
    FOR_EACH (run, study->all) {
        set_size(study, run);
        check_alike(study, study->all.items, run);
    }
    if (!varies(study, study->by))
        arena_fail(arena, EINVAL,
                   "every run has the same size (%s = %g), so there is no scaling to study: 'takt "
                   "diff' compares such runs, and --by KEY takes a label from --meta as the size",
                   arena_quote(arena, study->by), study->all.items->size);
    const char *other = choice_parse(study->by, "ranks") == 0     ? "threads"
                        : choice_parse(study->by, "threads") == 0 ? "ranks"
                                                                  : NULL;
    if (other && varies(study, other))
        STUDY_WARN(study, "the runs differ in %s too; --by " CORES " counts both", other);
}
