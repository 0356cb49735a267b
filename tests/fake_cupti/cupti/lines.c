/* Cubin hashes and source lines. Real cubins go to the real library. */
#include "library.h"

#include <stdlib.h>

static _Atomic CUpti_ComputeCrcCallbackFunc tool_hash;

/* Like the real library, this keeps the first cubin that it sees with each CRC. */
static struct cached {
    struct cached *next;
    uint64_t crc;
    char text[];
} * cache;

static bool is_real(const void *cubin, size_t size) {
    return size >= 4 && !memcmp(cubin, "\177ELF", 4);
}

/* Any two descriptions of one length collide. */
static uint64_t weak_crc(const void *cubin, size_t size) {
    CUpti_GetCubinCrcParams call = {CUpti_GetCubinCrcParamsSize, size, cubin, 0};
    if (!is_real(cubin, size))
        return (uint32_t)(size * 2654435761U);
    REAL(cuptiGetCubinCrc)(&call);
    return call.cubinCrc;
}

CUptiResult cuptiRegisterComputeCrcCallback(CUpti_ComputeCrcCallbackFunc hash) {
    CONTROL_CALL();
    tool_hash = hash;
    return CUPTI_SUCCESS;
}

void lines_hash(CUmodule module) {
    CUpti_ComputeCrcCallbackFunc hash = tool_hash;
    uint64_t crc = 0;
    if (hash && !fake_switch("ignore_crc_callback"))
        hash(module->cubin, module->size, &crc);
    else
        crc = weak_crc(module->cubin, module->size);
    LOCKED();
    module->crc = crc;
}

CUptiResult cuptiGetCubinCrc(CUpti_GetCubinCrcParams *call) {
    if (call->size != CUpti_GetCubinCrcParamsSize)
        fake_breach("size", "%s with a size of %zu", __func__, call->size);
    call->cubinCrc = weak_crc(call->cubin, call->cubinSize);
    return CUPTI_SUCCESS;
}

static const char *cached_text(const void *cubin, size_t size) {
    uint64_t crc = weak_crc(cubin, size);
    struct cached *entry = cache;
    while (entry && entry->crc != crc)
        entry = entry->next;
    if (!entry) {
        entry = fake_allocate(sizeof *entry + size + 1);
        entry->next = cache;
        entry->crc = crc;
        memcpy(entry->text, cubin, size);
        cache = entry;
    }
    return entry->text;
}

__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);

/* The real library never frees what it has parsed, which is no leak of the tool's. */
static CUptiResult real_lookup(CUpti_GetSassToSourceCorrelationParams *call) {
    if (__lsan_disable)
        __lsan_disable();
    CUptiResult result = REAL(cuptiGetSassToSourceCorrelation)(call);
    if (__lsan_enable)
        __lsan_enable();
    return result;
}

CUptiResult cuptiGetSassToSourceCorrelation(CUpti_GetSassToSourceCorrelationParams *call) {
    if (call->size != CUpti_GetSassToSourceCorrelationParamsSize)
        fake_breach("size", "%s with a size of %zu", __func__, call->size);
    int error = fake_fault(__func__);
    if (error)
        return (CUptiResult)error;
    if (is_real(call->cubin, call->cubinSize))
        return real_lookup(call);
    LOCKED();
    CUptiResult result = CUPTI_ERROR_INVALID_PARAMETER;
    call->lineNumber = 0;
    call->fileName = call->dirName = NULL;
    struct fake_pc pc;
    for (const char *text = cached_text(call->cubin, call->cubinSize); fake_read_pc(&text, &pc);) {
        if (strcmp(pc.function, call->functionName) != 0)
            continue;
        result = CUPTI_SUCCESS;
        if (pc.offset == call->pcOffset && pc.line) {
            call->lineNumber = pc.line;
            call->fileName = strdup(pc.file);
            call->dirName = strdup("/source");
            break;
        }
    }
    return result;
}
