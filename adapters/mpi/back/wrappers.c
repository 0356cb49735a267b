/* A wrapper for each row of calls.txt. There are hundreds, so they leave the work to other files.
 */
#include "mpi/back/collectives.h"
#include "mpi/back/partners.h"
#include "mpi/back/requests.h"
#include "mpi/back/spawn.h"
#include "mpi/wrap.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-macro-parentheses) */

/* A call that this mpi.h is too old for is wrapped all the same, for a newer library's sake. */
#ifdef MPI_ABI_VERSION
#define CHECK_3(name, parameters)
#else
#define CHECK_3(name, parameters)                                                                  \
    static_assert(__builtin_types_compatible_p(__typeof__(PMPI_##name), int parameters),           \
                  "calls.txt and mpi.h disagree on MPI_" #name)
#endif
#if MPI_VERSION >= 4
#define CHECK_4 CHECK_3
#else
#define CHECK_4(name, parameters)
#endif

#define FINISH(is_early, parameters, arguments, before, after, always)                             \
    {                                                                                              \
        __attribute__((unused)) const bool early = is_early;                                       \
        before;                                                                                    \
        int result = ((int(*) parameters)call.target)arguments;                                    \
        if (LIKELY(result == MPI_SUCCESS)) {                                                       \
            after;                                                                                 \
        }                                                                                          \
        always;                                                                                    \
        return result;                                                                             \
    }

/* Messages are the shortest calls, so they get a copy of the code that reads nothing early. */
#define CALL(name, sort, since, parameters, arguments, before, after, always)                      \
    CHECK_##since(name, parameters);                                                               \
    static struct function function_##name = {.site = {0, "MPI_" #name}, .kind = MPI_CALL_##sort}; \
    static NOINLINE int wrap_##name parameters {                                                   \
        __attribute__((cleanup(call_end))) struct call call;                                       \
        call_begin(&call, &function_##name, ORIGIN);                                               \
        if (MPI_CALL_##sort == MPI_CALL_POINT && LIKELY(!world.reads_early))                       \
            FINISH(false, parameters, arguments, before, after, always)                            \
        FINISH(world.reads_early, parameters, arguments, before, after, always)                    \
    }                                                                                              \
    static int direct_##name parameters {                                                          \
        if (call_is_passed_on(&function_##name))                                                   \
            return ((int(*) parameters)LOAD(function_##name.direct))arguments;                     \
        goes_direct = true;                                                                        \
        return wrap_##name arguments;                                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#include "rows.h"

struct row {
    struct function *function;
    void *wrapper;
    void *direct_wrapper;
};

static const struct row rows[] = {
#undef CALL
#define CALL(name, ...) {&function_##name, (void *)wrap_##name, (void *)direct_##name},
#include "rows.h" /* NOLINT(readability-duplicate-include) */
};

static void *wrap(const char *name, void *next) {
    const struct row *row = rows;
    while (strcmp(row->function->site.name, name) != 0)
        if (++row == rows + COUNT_OF(rows))
            return NULL;
    if (next) {
        void *earlier = NULL;
        __atomic_compare_exchange_n(&row->function->next, &earlier, next, false, __ATOMIC_RELEASE,
                                    __ATOMIC_RELAXED);
        return !earlier || earlier == next ? row->wrapper : NULL;
    }
    char pmpi_name[64];
    snprintf(pmpi_name, sizeof pmpi_name, "P%s", name);
    void *direct =
        ACQUIRE(row->function->direct); /* The PMPI function may lead back here by now. */
    direct = direct ? direct : dlsym(mpi.handle, pmpi_name);
    PUBLISH(row->function->direct, direct);
    return direct ? row->direct_wrapper : NULL;
}

const struct mpi_wrappers takt_mpi_wrappers = {library_attach, wrap};
