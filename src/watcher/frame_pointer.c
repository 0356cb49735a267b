/* A function's return address lies just above the place that its frame pointer holds. Its variables
 * may still have the return addresses of earlier calls, so the search begins above the room that
 * its first instructions make, and takes only an address whose call can have led to it. */
#include "watcher/frame_pointer.h"

#include "unwind/guess.h"

#include <string.h>

#ifdef __x86_64__

enum {
    PROLOGUE_SIZE = 96,
    FARTHEST = 8 << 20,  /* Past that room, which is how much `alloca` may have added. */
    JUMPING_SIZE = 4096, /* How much of a function is searched for a tail call. */
    CALL = 0xe8,
    JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
    INDIRECT = 0xff,
};

static int64_t number_at(const uint8_t *bytes) {
    int32_t number;
    memcpy(&number, bytes, sizeof number);
    return number;
}

/* The first `sub $N,%rsp`, or `lea -N(%rsp),%r11` where a loop probes each page. */
static uint64_t room_made(const struct frame_search *search, uint64_t start) {
    uint8_t code[PROLOGUE_SIZE];
    if (!view_read(search->view, start, code, sizeof code))
        return 0;
    for (const uint8_t *at = code; at + 8 <= code + sizeof code; at++) {
        if (memcmp(at, "\x48\x83\xec", 3) == 0)
            return at[3] < 0x80 ? at[3] : 0;
        if (memcmp(at, "\x48\x81\xec", 3) == 0)
            return (uint64_t)MAX(number_at(at + 3), 0);
        if (memcmp(at, "\x4c\x8d\x9c\x24", 4) == 0)
            return (uint64_t)MAX(-number_at(at + 4), 0);
        if (*at == CALL && at[4] == 0xff) /* The prologue is over. */
            break;
    }
    return 0;
}

/* An entry of the PLT jumps through a pointer, perhaps after `endbr64` and `bnd`. */
static bool is_stub_for(const struct frame_search *search, uint64_t address, uint64_t *target) {
    uint8_t code[12];
    if (!view_read(search->view, address, code, sizeof code))
        return false;
    const uint8_t *at = code + (memcmp(code, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0);
    at += *at == 0xf2;
    return at[0] == INDIRECT && at[1] == 0x25 &&
           view_read(search->view, address + (uint64_t)(at - code + 6 + number_at(at + 2)), target,
                     sizeof *target);
}

static bool is_start(const struct frame_search *search, uint64_t address, uint64_t start) {
    return address == start || (is_stub_for(search, address, &address) && address == start);
}

static bool leads_to(const struct frame_search *search, uint64_t called, uint64_t start) {
    if (called == start || (is_stub_for(search, called, &called) && called == start))
        return true;
    const struct code *code = code_at(search->target, called, false);
    uint8_t bytes[JUMPING_SIZE];
    size_t size = code ? MIN(sizeof bytes, code->mapping.high - called) : 0;
    if (!size || !view_read(search->view, called, bytes, size))
        return false;
    for (size_t at = 0; at + 5 <= size; at++) {
        uint64_t own;
        if (bytes[at] != JUMP && bytes[at] != SHORT_JUMP)
            continue;
        if (!frame_index_find(&code->index, called + at - code->bias, &own) ||
            own + code->bias != called)
            return false;
        int64_t way = bytes[at] == JUMP ? 5 + number_at(bytes + at + 1) : 2 + (int8_t)bytes[at + 1];
        if (is_start(search, called + at + (uint64_t)way, start))
            return true;
    }
    return false;
}

static bool returns_from(const struct frame_search *search, uint64_t address, uint64_t start) {
    uint64_t callee;
    return call_before(search->view, search->target, address, &callee) &&
           (!callee || leads_to(search, callee, start));
}

uint64_t frame_pointer_find(const struct frame_search *search, uint64_t start,
                            uint64_t stack_pointer) {
    uint64_t first = ROUND_UP(stack_pointer + room_made(search, start), 16);
    uint64_t address;
    for (uint64_t at = first;
         at - first < FARTHEST && search->stack->peek(search->stack, at + 8, &address); at += 16)
        if (returns_from(search, address, start))
            return at;
    return 0;
}

#else

/* On AArch64 most frames are described by the stack pointer in any case. */
uint64_t frame_pointer_find(const struct frame_search *search, uint64_t start,
                            uint64_t stack_pointer) {
    (void)search;
    (void)start;
    (void)stack_pointer;
    return 0;
}

#endif
