/* The callbacks around each call, and the rules on when a call may be made. */
#include "driver.h"

#include <stdatomic.h>
#include <stdlib.h>

static _Thread_local uint32_t thread_correlation;
static _Thread_local int depth;

void check_call(const char *name) {
    if (fake_forked())
        fake_breach("fork", "%s in a forked child", name);
    bool waits = !strncmp(name, "cuCtxSynchronize", 16) || !strncmp(name, "cuStreamSynch", 13);
    if (fake_inside != IN_NOTHING && !(waits && fake_inside == IN_API_CALLBACK))
        fake_breach("callback", "%s inside a callback", name);
    fake_count(name, 1);
}

static void tell(CUpti_CallbackDomain domain, CUpti_CallbackId id, void *data, size_t size) {
    if (fake_tool)
        fake_tool->callback(domain, id, data);
    fake_poison(data, size);
}

void tell_resource(CUpti_CallbackIdResource id, CUpti_ResourceData data) {
    tell(CUPTI_CB_DOMAIN_RESOURCE, id, &data, sizeof data);
}

static void tell_call(struct fake_call *call, CUpti_ApiCallbackSite site, CUresult *result) {
    CUcontext context = current_or_null();
    char *symbol = call->symbol ? strdup(call->symbol) : NULL;
    CUpti_CallbackData data = {
        .callbackSite = site,
        .functionName = call->name,
        .functionParams = call->parameters,
        .functionReturnValue = result,
        .symbolName = symbol,
        .context = context,
        .contextUid = context ? context->id : 0,
        .correlationData = &call->scratch,
        .correlationId = call->correlation,
    };
    /* Only launches have a symbol. Elsewhere the field holds no string. */
    if (!symbol)
        fake_poison((void *)&data.symbolName, sizeof data.symbolName);
    tell(call->domain, call->id, &data, sizeof data);
    if (symbol)
        fake_poison(symbol, strlen(symbol));
    free(symbol);
}

void fake_enter(struct fake_call *call) {
    static atomic_uint calls;
    check_call(call->name);
    /* A driver call shares the id of the runtime call that makes it. */
    call->outermost = depth++ == 0;
    call->correlation = thread_correlation;
    if (call->outermost || fake_inside != IN_NOTHING)
        call->correlation = (uint32_t)fake_number("correlation", 1) + calls++;
    if (call->outermost)
        thread_correlation = call->correlation;
    tell_call(call, CUPTI_API_ENTER, NULL);
}

CUresult fake_leave(struct fake_call *call, CUresult result) {
    tell_call(call, CUPTI_API_EXIT, &result);
    depth--;
    if (call->outermost && fake_tool)
        fake_tool->returning();
    return result;
}
