/* The loader goes by dlopen's return address: the caller's run path and $ORIGIN say where it looks.
 * So an ordinary dlopen is passed on with a jump. One with RTLD_DEEPBIND is made to return
 * through a `ret` instruction in its caller's own object. */
#include "recorder/adapter_api/deep.h"

#if defined(__x86_64__)

#include "base/elf/imports.h"
#include "base/elf/jump.h"
#include "recorder/adapter_api/adapter.h"

#include <dlfcn.h>
#include <link.h>

typedef void *open_function(const char *path, int mode);

open_function *dlopen_route(const char *path, int mode, const void *caller);
void *open_through(const char *path, int mode, open_function *open, const void *ret);

__asm__(JUMP_BY_ROUTE(dlopen));

__asm__(".pushsection .text\n"
        ".globl open_through\n"
        ".hidden open_through\n"
        ".type open_through, %function\n"
        "open_through:\n"
        ".cfi_startproc\n"
        "lea 1f(%rip), %rax\n"
        ".irp r, rax, rcx\n"
        "push %\\r\n"
        ".cfi_adjust_cfa_offset 8\n"
        ".endr\n"
        "jmp *%rdx\n"
        ".cfi_adjust_cfa_offset -16\n"
        "1: ret\n"
        ".cfi_endproc\n"
        ".size open_through, . - open_through\n"
        ".popsection\n");

static open_function *real_dlopen(void) {
    static open_function *real;
    if (!LOAD(real)) {
        void *next = dlsym(RTLD_NEXT, "dlopen"); /* None if libtakt was loaded after libc. */
        STORE(real, (open_function *)(next ? next : dlsym(RTLD_DEFAULT, "dlopen")));
    }
    return LOAD(real);
}

/* It allows no return but to where the call came from. Without one, the instruction is a no-op. */
static bool has_shadow_stack(void) {
    uintptr_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer));
    return pointer;
}

/* That of the object's _fini or _init. They have no unwind table, so a backtrace just ends there.
 * The loader takes code that is in no object for the program's. */
static const void *ret_beside(const void *caller) {
    enum {
        RET = 0xc3,
        LONGEST_STUB = 32
    };
    Dl_info info;
    struct link_map *object = NULL;
    if (!dladdr1(caller, &info, (void **)&object, RTLD_DL_LINKMAP))
        object = _r_debug.r_map;
    for (const ElfW(Dyn) *entry = object->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        const unsigned char *code = (const unsigned char *)(object->l_addr + entry->d_un.d_ptr);
        for (size_t i = 0; (entry->d_tag == DT_FINI || entry->d_tag == DT_INIT) && i < LONGEST_STUB;
             i++)
            if (code[i] == RET)
                return code + i;
    }
    return NULL;
}

static void *route_to_hook(const struct deep_call *call) {
    return call->target == dlsym(RTLD_NEXT, call->name) ? call->wrapper : NULL;
}

static void rebind(void *handle, const void *opener, size_t first, deep_router *router) {
    struct import *imports = imports_find(
        &(struct import_query){.prefix = "", .first = first, .defined_by = (void *)router});
    for (const struct import *import = imports; import; import = import->next) {
        /* A word that points into its own object may not have been bound yet. */
        bool is_bound = object_order(import->value) != import->order;
        struct deep_call call = {
            import->name,       is_bound ? import->value : dlsym(handle, import->name),
            import->definition, import->word,
            import->path,       opener};
        void *route = call.target && call.target != call.wrapper ? router(&call) : NULL;
        if (route && !import_set(import, route))
            takt_adapter_warn("calls of %s from '%s' are not seen", import->name, import->path);
    }
    imports_free(imports);
}

static void rebind_all(void *handle, const void *opener, size_t loaded_before) {
    static const char *const routers[] = {"takt_adapter_deep_heap", "takt_adapter_deep_mpi",
                                          "takt_adapter_deep_openmp", "takt_adapter_deep_starpu"};
    struct link_map *plugin;
    size_t first = dlinfo(handle, RTLD_DI_LINKMAP, &plugin) == 0 ? object_order(plugin->l_ld) : 0;
    if (first < loaded_before)
        return;
    rebind(handle, opener, first, route_to_hook);
    for (size_t i = 0; i < COUNT_OF(routers); i++) {
        deep_router *router = (deep_router *)dlsym(RTLD_DEFAULT, routers[i]);
        if (router)
            rebind(handle, opener, first, router);
    }
}

static void *open_and_follow_up(const char *path, int mode) {
    int saved_errno = errno;
    takt_adapter_own_begin();
    const void *opener = __builtin_return_address(0);
    const void *ret = ret_beside(opener);
    size_t loaded_before = object_order(NULL);
    takt_adapter_own_end();
    errno = saved_errno;
    void *handle = open_through(path, mode, real_dlopen(), ret);
    if (!handle)
        return NULL;
    saved_errno = errno;
    takt_adapter_own_begin();
    rebind_all(handle, opener, loaded_before);
    dlerror();
    takt_adapter_own_end();
    errno = saved_errno;
    return handle;
}

/* Returns the function that dlopen jumps to. */
__attribute__((used)) open_function *dlopen_route(const char *path, int mode, const void *caller) {
    if (!path || !(mode & RTLD_DEEPBIND))
        return real_dlopen();
    int saved_errno = errno;
    takt_adapter_own_begin();
    void (*prepare)(void) = (void (*)(void))dlsym(RTLD_DEFAULT, "takt_adapter_deep_heap_prepare");
    if (prepare)
        prepare();
    bool can_follow = !has_shadow_stack() && ret_beside(caller);
    if (!can_follow && takt_is_enabled())
        takt_adapter_warn("any MPI, OpenMP or StarPU calls of '%s' are not seen, as it is opened "
                          "with RTLD_DEEPBIND",
                          path);
    open_function *route = can_follow ? open_and_follow_up : real_dlopen();
    takt_adapter_own_end();
    errno = saved_errno;
    return route;
}

#endif
