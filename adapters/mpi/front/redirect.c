#include "mpi/front/redirect.h"

#include "base/elf/imports.h"
#include "mpi/front/family.h"
#include "recorder/adapter_api/adapter.h"

#include <stdio.h>

void redirect_check(bool redirected, const char *name, const void *object) {
    if (!redirected)
        COMPLAIN("calls of %s may be missing: those of '%s' cannot be redirected", name,
                 path_of(object));
}

/* Returns whether the object imports the name. With no wrapper, that is all it does. */
static bool redirect_imports(const void *object, const char *name, void *wrapper) {
    struct import *imports = imports_find(&(struct import_query){.name = name, .object = object});
    for (const struct import *import = imports; import; import = import->next)
        redirect_check(!wrapper || import_set(import, wrapper), name, object);
    bool found = imports;
    imports_free(imports);
    return found;
}

bool tool_imports_pmpi(const void *tool, const char *name) {
    char pmpi_name[64];
    snprintf(pmpi_name, sizeof pmpi_name, "P%s", name);
    return redirect_imports(tool, pmpi_name, NULL);
}

void redirect_tool(const struct mpi_wrappers *wrappers, const void *start, const void *tool,
                   const char *name) {
    char pmpi_name[64];
    snprintf(pmpi_name, sizeof pmpi_name, "P%s", name);
    void *wrapper = wrappers->wrap(name, NULL);
    if (!wrapper || redirect_imports(tool, pmpi_name, wrapper))
        return;
    /* Then it will ask dlsym. */
    symbol_set(start, pmpi_name, wrapper);
    symbol_set(start, name, wrapper);
}
