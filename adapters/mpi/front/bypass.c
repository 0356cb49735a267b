#include "mpi/front/bypass.h"

#include "base/elf/imports.h"
#include "mpi/front/choose.h"
#include "mpi/front/entry.h"
#include "mpi/front/family.h"
#include "mpi/front/redirect.h"
#include "recorder/adapter_api/adapter.h"
#include "recorder/adapter_api/deep.h"
#include "recorder/adapter_api/program.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/auxv.h>

/* Not NULL if an MPI was loaded with the program. */
extern int PMPI_Init(void) __attribute__((weak, visibility("default")));

bool bypass_is_in_mpi(const void *code) {
    struct import *found =
        exports_find(&(struct import_query){.prefix = "PMPI_Init", .object = code});
    bool is_in = found;
    imports_free(found);
    return is_in;
}

void *takt_adapter_deep_mpi(const struct deep_call *call) {
    if (strcmp(call->name, "dlsym") == 0)
        return call->target == dlsym(RTLD_NEXT, "dlsym") ? call->wrapper : NULL;
    return is_entry(call->wrapper) && !bypass_is_in_mpi(call->opener)
               ? choose_route(call->name, call->target)
               : NULL;
}

/* Puts a wrapper before the first function of a name, for the calls that are bound to it already
 * and for those that will be. The program's calls of its own functions are out of reach. */
static bool overtake(const struct mpi_wrappers *wrappers, const struct import *function,
                     const struct import *calls) {
    void *wrapper = function->order && function->value == dlsym(RTLD_DEFAULT, function->name)
                        ? wrappers->wrap(function->name, function->value)
                        : NULL;
    if (!wrapper || !import_set(function, wrapper))
        return false;
    for (const struct import *call = calls; call; call = call->next)
        if (call->value == function->value && strcmp(call->name, function->name) == 0)
            redirect_check(import_set(call, wrapper), call->name, call->word);
    return true;
}

/* A tool, or the MPI library itself, may have been loaded before takt. */
static void follow_those_ahead(const void *start) {
    size_t library = object_order(start);
    struct import *functions =
        exports_find(&(struct import_query){.prefix = "mpi_",
                                            .end = object_order((void *)bypass_look),
                                            .defined_by = (void *)bypass_look});
    const struct mpi_wrappers *wrappers = functions ? family_wrappers(start) : NULL;
    struct import *calls = wrappers ? imports_find(&(struct import_query){.prefix = "mpi_"}) : NULL;
    for (const struct import *ahead = functions; wrappers && ahead; ahead = ahead->next)
        if (!overtake(wrappers, ahead, calls) && ahead->order != library)
            choose_behind(wrappers, start, ahead->value, ahead->name);
    imports_free(calls);
    imports_free(functions);
}

/* A tool or Fortran's bindings may be linked into the program, and not exported. */
static void follow_program(const void *start) {
    const void *program = (const void *)getauxval(AT_PHDR);
    struct import *imports =
        imports_find(&(struct import_query){.prefix = "PMPI_", .object = program});
    bool has_bindings = imports && (takt_adapter_program_defines("pmpi_init_") ||
                                    takt_adapter_program_defines("pmpi_init_thread_") ||
                                    takt_adapter_program_defines("mpi_init_f08_"));
    for (const struct import *import = imports; import; import = import->next) {
        const char *name = import->name + 1;
        bool passes_on = *import->name == 'P' && is_entry(dlsym(RTLD_DEFAULT, name)) &&
                         (has_bindings || takt_adapter_program_defines(name));
        const struct mpi_wrappers *wrappers = passes_on ? family_wrappers(start) : NULL;
        if (wrappers)
            redirect_tool(wrappers, start, program, name);
    }
    imports_free(imports);
}

/* Stops at the first object, which is the program. Returns 1 if its code could hold an MPI. */
static int measure(struct dl_phdr_info *program, size_t size, void *data) {
    (void)size;
    (void)data;
    for (size_t i = 0; i < program->dlpi_phnum; i++)
        if (program->dlpi_phdr[i].p_flags & PF_X && program->dlpi_phdr[i].p_filesz >= 1 << 20)
            return 1;
    return -1;
}

void bypass_look(void) {
    if (!PMPI_Init && !(dl_iterate_phdr(measure, NULL) == 1 && takt_adapter_program_has_mpi()))
        return;
    const void *start = mpi_start_in(RTLD_DEFAULT);
    if (start && object_order(start) == 0)
        start = mpi_start_in(RTLD_NEXT);
    const struct settings *settings = takt_adapter_settings();
    if (start) {
        follow_those_ahead(start);
        follow_program(start);
    } else if (settings && settings->mpi != MPI_CHOICE_OFF && takt_adapter_program_has_mpi()) {
        COMPLAIN(UNRECORDED "%s is linked with a static MPI library; link a shared one",
                 program_invocation_short_name);
    }
    dlerror();
}
