/* What NVTX calls. Each executable and shared object that uses it has tables of its own. */
#include "nvtx.h"

#include "recorder/adapter_api/adapter.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <errno.h>
#include <stdlib.h>

typedef const nvtxEventAttributes_t *attributes;

int own_work_begin(void) {
    takt_adapter_own_begin();
    return errno;
}

void own_work_end(const int *kept_errno) {
    takt_adapter_own_end();
    errno = *kept_errno;
}

static struct message narrow(const char *text) {
    return (struct message){.narrow = text};
}

static struct message wide(const wchar_t *text) {
    return (struct message){.wide = text};
}

/* A `size` that was left 0 is forgiven. */
static struct message described(attributes event) {
    if (!event || (event->size && event->size < sizeof *event))
        return narrow(NULL);
    switch (event->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return narrow(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
        return wide(event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return narrow((const char *)event->message.registered);
    default:
        return narrow(NULL);
    }
}

static void mark(const char *domain, struct message message) {
    OWN_WORK();
    const struct settings *settings = takt_adapter_settings();
    char *name = settings && settings->trace ? name_make(domain, message) : NULL;
    if (name)
        takt_mark(name);
    free(name);
}

/* The four forms of a call. `give` is `return`, or nothing. */
#define FORMS(type, give, call)                                                                    \
    static type call##_a(const char *text) {                                                       \
        give call(NULL, narrow(text));                                                             \
    }                                                                                              \
    static type call##_w(const wchar_t *text) {                                                    \
        give call(NULL, wide(text));                                                               \
    }                                                                                              \
    static type call##_ex(attributes event) {                                                      \
        give call(NULL, described(event));                                                         \
    }                                                                                              \
    static type call##_in(nvtxDomainHandle_t domain, attributes event) {                           \
        give call((const char *)domain, described(event));                                         \
    }

FORMS(void, , mark)
FORMS(int, return, range_push)
FORMS(nvtxRangeId_t, return, range_start)

static int pop(void) {
    return range_pop(NULL);
}

static int pop_in(nvtxDomainHandle_t domain) {
    return range_pop((const char *)domain);
}

static void end_in(nvtxDomainHandle_t domain, nvtxRangeId_t id) {
    (void)domain;
    range_end(id);
}

static nvtxDomainHandle_t domain_a(const char *name) {
    return (nvtxDomainHandle_t)name_keep(narrow(name));
}

static nvtxDomainHandle_t domain_w(const wchar_t *name) {
    return (nvtxDomainHandle_t)name_keep(wide(name));
}

static nvtxStringHandle_t register_a(nvtxDomainHandle_t domain, const char *text) {
    (void)domain;
    return (nvtxStringHandle_t)name_keep(narrow(text));
}

static nvtxStringHandle_t register_w(nvtxDomainHandle_t domain, const wchar_t *text) {
    (void)domain;
    return (nvtxStringHandle_t)name_keep(wide(text));
}

struct hook {
    NvtxCallbackModule module;
    unsigned slot;
    NvtxFunctionPointer function;
};

/* The comparison makes the compiler check the function against NVTX's own type for it. */
#define HOOK(module, name, function)                                                               \
    {                                                                                              \
        NVTX_CB_MODULE_##module,                                                                   \
            NVTX_CBID_##module##_##name + 0 * sizeof((nvtx##name##_impl_fntype)0 == &(function)),  \
            (NvtxFunctionPointer)(function)                                                        \
    }

static const struct hook hooks[] = {
    HOOK(CORE, MarkA, mark_a),
    HOOK(CORE, MarkW, mark_w),
    HOOK(CORE, MarkEx, mark_ex),
    HOOK(CORE, RangePushA, range_push_a),
    HOOK(CORE, RangePushW, range_push_w),
    HOOK(CORE, RangePushEx, range_push_ex),
    HOOK(CORE, RangePop, pop),
    HOOK(CORE, RangeStartA, range_start_a),
    HOOK(CORE, RangeStartW, range_start_w),
    HOOK(CORE, RangeStartEx, range_start_ex),
    HOOK(CORE, RangeEnd, range_end),
    HOOK(CORE2, DomainMarkEx, mark_in),
    HOOK(CORE2, DomainRangePushEx, range_push_in),
    HOOK(CORE2, DomainRangePop, pop_in),
    HOOK(CORE2, DomainRangeStartEx, range_start_in),
    HOOK(CORE2, DomainRangeEnd, end_in),
    HOOK(CORE2, DomainCreateA, domain_a),
    HOOK(CORE2, DomainCreateW, domain_w),
    HOOK(CORE2, DomainRegisterStringA, register_a),
    HOOK(CORE2, DomainRegisterStringW, register_w),
};

EXPORT int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table);

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    if (!callbacks || callbacks->struct_size < sizeof *callbacks)
        return 0;
    for (const struct hook *hook = hooks; hook < hooks + COUNT_OF(hooks); hook++) {
        NvtxFunctionTable table;
        unsigned size;
        if (callbacks->GetModuleFunctionTable(hook->module, &table, &size) && hook->slot < size &&
            table[hook->slot])
            *table[hook->slot] = hook->function;
    }
    return 1;
}
