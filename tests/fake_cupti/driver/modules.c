/* Modules and their functions. */
#include "driver.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static CUfunction functions;

static char *read_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "r");
    if (!file)
        return NULL;
    fseek(file, 0, SEEK_END);
    *size = (size_t)ftell(file);
    fseek(file, 0, SEEK_SET);
    char *bytes = fake_allocate(*size + 1);
    *size = fread(bytes, 1, *size, file);
    fclose(file);
    return bytes;
}

static void tell_module(CUpti_CallbackIdResource id, CUmodule module) {
    char *copy = memcpy(fake_allocate(module->size), module->cubin, module->size);
    CUpti_ModuleResourceData data = {
        .moduleId = module->id, .cubinSize = module->size, .pCubin = copy};
    tell_resource(id,
                  (CUpti_ResourceData){.context = module->context, .resourceDescriptor = &data});
    fake_poison(&data, sizeof data);
    fake_poison(copy, module->size);
    free(copy);
}

static void note_loading(CUmodule module, bool load) {
    fake_lock();
    if (fake_tool)
        fake_tool->loading(module, load);
    fake_unlock();
}

void announce(CUmodule module) {
    fake_lock();
    bool known = module->announced;
    module->announced = true;
    fake_unlock();
    if (known)
        return;
    if (fake_tool)
        fake_tool->hash(module);
    tell_module(CUPTI_CBID_RESOURCE_MODULE_LOADED, module);
    note_loading(module, true);
}

CUresult cuModuleLoad(CUmodule *result, const char *path) {
    static atomic_uint ids;
    ENTER(cuModuleLoad, result, path);
    size_t size;
    char *cubin = read_file(path, &size);
    if (!cubin)
        return fake_leave(&call, CUDA_ERROR_FILE_NOT_FOUND);
    CUmodule module = *result = fake_allocate(sizeof *module);
    *module = (struct CUmod_st){.id = ++ids,
                                .context = current_context(__func__),
                                .cubin = cubin,
                                .size = size,
                                .description = cubin};
    if (!strncmp(cubin, "\177ELF", 4)) {
        char beside[4096];
        snprintf(beside, sizeof beside, "%s.pcs", path);
        if (!(module->description = read_file(beside, &size)))
            return fake_leave(&call, CUDA_ERROR_INVALID_IMAGE);
    }
    /* Its functions keep a module reachable for good, and so does this nameless one. */
    CUfunction anchor = fake_allocate(sizeof *anchor);
    fake_lock();
    *anchor = (struct CUfunc_st){.module = module, .next = functions};
    functions = anchor;
    fake_unlock();
    if (!fake_switch("lazy"))
        announce(module);
    return fake_leave(&call, CUDA_SUCCESS);
}

CUresult cuModuleUnload(CUmodule module) {
    ENTER(cuModuleUnload, module);
    run_queued(module->context, EVERY_STREAM);
    if (module->announced) {
        note_loading(module, false);
        tell_module(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, module);
    }
    return fake_leave(&call, CUDA_SUCCESS);
}

static bool describes(CUmodule module, const char *name) {
    struct fake_pc pc;
    for (const char *text = module->description; fake_read_pc(&text, &pc);)
        if (!strcmp(pc.function, name))
            return true;
    return false;
}

CUresult cuModuleGetFunction(CUfunction *result, CUmodule module, const char *name) {
    check_call(__func__);
    if (!describes(module, name))
        return CUDA_ERROR_NOT_FOUND;
    fake_lock();
    CUfunction function = functions;
    while (function &&
           (function->module != module || !function->name || strcmp(function->name, name) != 0))
        function = function->next;
    if (!function) {
        function = fake_allocate(sizeof *function);
        *function = (struct CUfunc_st){module, strdup(name), functions};
        functions = function;
    }
    fake_unlock();
    *result = function;
    return CUDA_SUCCESS;
}
