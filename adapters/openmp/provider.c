#include "openmp/provider.h"

#include "openmp/frame.h"
#include "recorder/adapter_api/adapter.h"
#include "recorder/adapter_api/deep.h"
#include "tasking/support.h"

#include <dlfcn.h>
#include <string.h>

/* Every runtime has this function, and the adapter has none. */
#define MARK "GOMP_critical_start"

/* Not NULL if a runtime was loaded with the program, and so serves all of it. */
extern void GOMP_critical_start(void) __attribute__((weak, visibility("default")));

static struct provider *providers;

/* Objects that were opened with RTLD_DEEPBIND, whose own runtime comes before any other. */
static struct deep_object {
    struct deep_object *next;
    const ElfW(Dyn) * dynamic;
    struct object runtime;
    const void *word; /* One of its imports, which holds `wrapper` for as long as it is loaded. */
    const void *wrapper;
} * deep_objects;

static const struct deep_object *deep_object_at(const void *address) {
    const struct deep_object *deep = ACQUIRE(deep_objects);
    const ElfW(Dyn) *dynamic = deep ? object_at(address).dynamic : NULL;
    while (deep && (deep->dynamic != dynamic || object_at(deep->word).dynamic != dynamic ||
                    *(void *const *)deep->word != deep->wrapper))
        deep = deep->next;
    return deep;
}

static bool is_runtime(struct object object) {
    return object.dynamic && object_at(object_symbol(object, MARK)).dynamic == object.dynamic;
}

/* The loader has made addresses absolute, unless the CPU keeps the dynamic section read-only. */
static const void *entry_of(struct object object, int64_t tag, bool is_address) {
    for (const ElfW(Dyn) *entry = object.dynamic; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t value = entry->d_un.d_ptr;
        if (entry->d_tag == tag)
            return (const void *)(is_address && value < object.bias ? value + object.bias : value);
    }
    return NULL;
}

/* The runtime that the loader has bound one of an object's other calls to, if any. */
static struct object bound_in(struct object caller, int64_t tag, int64_t size_tag,
                              const struct provider *likely) {
    const ElfW(Sym) *symbols = entry_of(caller, DT_SYMTAB, true);
    const char *names = entry_of(caller, DT_STRTAB, true);
    const ElfW(Rela) *slots = entry_of(caller, tag, true);
    size_t count = (uintptr_t)entry_of(caller, size_tag, false) / sizeof *slots;
    for (size_t i = 0; symbols && names && slots && i < count; i++) {
        const char *name = names + symbols[ELF64_R_SYM(slots[i].r_info)].st_name;
        if (strncmp(name, "omp_", 4) != 0 && strncmp(name, "GOMP_", 5) != 0)
            continue;
        struct object target = object_at(*(void **)(caller.bias + slots[i].r_offset));
        if (target.dynamic == caller.dynamic || target.dynamic == _DYNAMIC)
            continue;
        if ((likely && target.dynamic == likely->object.dynamic) || is_runtime(target))
            return target;
    }
    return (struct object){0};
}

/* None if the code has no runtime of its own, as happens after a tail call. A member of a team
 * keeps away from the loader if it can: the team may be running inside a constructor. */
static struct object runtime_of(const void *address) {
    const struct deep_object *deep = deep_object_at(address);
    if (deep)
        return deep->runtime;
    const struct team *team = frame_top()->team;
    const struct provider *likely = team ? team->provider : NULL;
    if (GOMP_critical_start)
        return likely ? likely->object : object_at(symbol_elsewhere(MARK));
    struct object caller = object_at(address);
    if (caller.dynamic == _DYNAMIC)
        return (struct object){0};
    struct object bound = bound_in(caller, DT_JMPREL, DT_PLTRELSZ, likely);
    bound = bound.dynamic ? bound : bound_in(caller, DT_RELA, DT_RELASZ, likely);
    if (bound.dynamic || likely)
        return bound.dynamic ? bound : likely->object;
    const void *own = object_symbol(caller, MARK);
    const void *global = own && !is_runtime(caller) ? dlsym(RTLD_DEFAULT, MARK) : NULL;
    dlerror();
    return object_at(global ? global : own);
}

static const struct provider *provider_of(struct object object) {
    for (struct provider *known = ACQUIRE(providers); known; known = known->next)
        if (known->object.dynamic == object.dynamic)
            return known;
    /* The handle stays open, so that the functions stay where they are. */
    void *handle = object_open(object);
    struct provider *provider = handle ? own_alloc(sizeof *provider) : NULL;
    if (!provider)
        symbol_missing("GOMP_parallel");
    const struct settings *settings = takt_adapter_settings();
    provider->object = object;
    provider->is_watched = settings && settings->openmp && !dlsym(handle, "__kmpc_fork_call");
    /* Another preloaded tool may wrap the same functions. */
    bool is_global =
        GOMP_critical_start && object_at(symbol_elsewhere(MARK)).dynamic == object.dynamic;
    void *scope = is_global ? RTLD_NEXT : handle;
#define FIND(name) provider->name = dlsym(scope, #name);
    GOMP_ENTRIES(FIND)
    dlerror();
    provider->next = LOAD(providers);
    while (!__atomic_compare_exchange_n(&providers, &provider->next, provider, true,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        ;
    return provider;
}

void *takt_adapter_deep_openmp(const struct deep_call *call) {
    struct object runtime = object_at(call->target);
    const ElfW(Dyn) *caller = object_at(call->caller).dynamic;
    if (strncmp(call->name, "GOMP_", 5) != 0 || runtime.dynamic == caller || !is_runtime(runtime))
        return NULL;
    if (deep_object_at(call->caller))
        return call->wrapper;
    struct deep_object *deep = own_alloc(sizeof *deep);
    if (!deep)
        return NULL;
    *deep = (struct deep_object){LOAD(deep_objects), caller, provider_of(runtime)->object,
                                 call->caller, call->wrapper};
    while (!__atomic_compare_exchange_n(&deep_objects, &deep->next, deep, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        ;
    return call->wrapper;
}

/* Stands for the provider of a site that has to use that of the team that it is called in. */
static const struct provider of_the_team;

static NOINLINE const struct provider *look_up(const void *address, bool of_anyone) {
    int saved_errno = errno;
    takt_adapter_own_begin();
    struct object object = of_anyone ? object_at(symbol_elsewhere(MARK)) : runtime_of(address);
    const struct provider *provider =
        object.dynamic || of_anyone ? provider_of(object) : &of_the_team;
    takt_adapter_own_end();
    errno = saved_errno;
    return provider;
}

const struct provider *provider_for(const void *address, enum site_role role, struct site **site) {
    *site = site_at(address, role);
    const struct provider *provider = *site ? ACQUIRE((*site)->provider) : NULL;
    if (!provider) {
        provider = look_up(address, false);
        if (*site)
            PUBLISH((*site)->provider, provider);
    }
    if (provider != &of_the_team)
        return provider;
    const struct team *team = frame_top()->team;
    provider = team && team->provider ? team->provider : ACQUIRE(providers);
    return provider ? provider : look_up(address, true);
}

const struct provider *provider_at(const void *address) {
    struct site *site;
    return provider_for(address, SITE_WAIT, &site);
}
