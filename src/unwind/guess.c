/* The frame pointer may be the caller's still, or no frame pointer at all, and the stack may hold
 * the return addresses of earlier calls. So an address counts only if a call stands before it. Of
 * the direct calls, the one to the nearest place before the code is the one that led there. */
#include "unwind/guess.h"

enum {
    LARGEST_FRAME = 1 << 20,
    LARGEST_FUNCTION = 16 << 10,
    LARGEST_ENTRY = 128,
    SEARCHED_WORDS = 64,
    SEARCHED_WORDS_IF_BLOCKED = 2048, /* The kernel does not tell the frame pointer then. */
};

struct call {
    bool exists;
    uint64_t callee; /* 0 if it is indirect. */
};

#ifdef __x86_64__

/* The length of an indirect call with these bytes after its opcode, or 0 if it is none. */
static size_t indirect_length(uint8_t operand, uint8_t index) {
    unsigned mode = operand >> 6;
    bool has_index = mode != 3 && (operand & 7) == 4;
    bool is_absolute = mode == 0 && ((has_index ? index : operand) & 7) == 5;
    if ((operand >> 3 & 7) != 2)
        return 0;
    return 2U + has_index + (mode == 1 ? 1U : mode == 2 || is_absolute ? 4U : 0U);
}

static struct call decode(const uint8_t before[8], uint64_t address) {
    int32_t distance;
    __builtin_memcpy(&distance, before + 4, sizeof distance);
    if (before[3] == 0xe8)
        return (struct call){true, address + (uint64_t)(int64_t)distance};
    for (size_t length = 2; length <= 7; length++)
        if (before[8 - length] == 0xff &&
            indirect_length(before[9 - length], before[MIN(10 - length, 7)]) == length)
            return (struct call){.exists = true};
    return (struct call){0};
}

#else

/* `bl`, and `blr` with or without a key. */
static struct call decode(const uint8_t before[8], uint64_t address) {
    uint32_t word;
    __builtin_memcpy(&word, before + 4, sizeof word);
    if (word >> 26 == 0x25)
        return (struct call){true, address - 4 + (uint64_t)(int64_t)((int32_t)(word << 6) >> 4)};
    return (struct call){.exists = (word & 0xfefff000) == 0xd63f0000};
}

#endif

uint64_t direct_call_in(const uint8_t before[8], uint64_t address) {
    return decode(before, address).callee;
}

bool call_before(struct memory_view *view, struct target *target, uint64_t address,
                 uint64_t *callee) {
    uint8_t before[8];
    struct call call = {0};
    if (address > 4096 && !(address >> 48) && code_at(target, address - 1, false) &&
        view_read(view, address - sizeof before, before, sizeof before))
        call = decode(before, address);
    *callee = call.callee;
    return call.exists;
}

static struct call call_at(struct memory_view *view, struct target *target, uint64_t address) {
    struct call call;
    call.exists = call_before(view, target, address, &call.callee);
    return call;
}

static bool may_be_start(const struct code *code, uint64_t callee, uint64_t pc) {
    uint64_t described = 0;
    frame_index_find(&code->index, pc - code->bias, &described);
    return callee >= code->mapping.low && pc - callee < LARGEST_FUNCTION &&
           described <= callee - code->bias;
}

static enum guess go_to(struct machine *machine, uint64_t pc, uint64_t stack_pointer) {
    machine->pc = pc;
    machine->registers[STACK_REGISTER] = stack_pointer;
    return GUESS_FOUND;
}

#ifdef __x86_64__
static bool is_lost(const struct machine *machine) {
    return machine->foreign && machine->foreign->find_frame && !machine->registers[FRAME_REGISTER];
}

/* The place on the stack, below `end`, of the call to the nearest start, or 0. */
static uint64_t nearest_call(struct memory_view *view, struct target *target,
                             const struct code *code, struct machine *machine, uint64_t end,
                             uint64_t *nearest) {
    uint64_t found = 0;
    uint64_t word;
    for (uint64_t at = machine->registers[STACK_REGISTER],
                  left = is_lost(machine) ? SEARCHED_WORDS_IF_BLOCKED : SEARCHED_WORDS;
         left-- && at < end && cfi_peek(machine, at, &word); at += 8) {
        uint64_t callee = code_known(target, word) ? call_at(view, target, word).callee : 0;
        if (callee > *nearest && may_be_start(code, callee, machine->pc)) {
            *nearest = callee;
            found = at;
        }
    }
    return found;
}
#endif

enum guess guess_caller(struct memory_view *view, struct target *target, const struct code *code,
                        struct machine *machine, bool is_innermost) {
    uint64_t top = machine->registers[STACK_REGISTER];
    uint64_t frame = machine->registers[FRAME_REGISTER];
    uint64_t next = 0;
    uint64_t address = 0;
    bool has_frame = frame - top < LARGEST_FRAME && cfi_peek(machine, frame, &next) &&
                     cfi_peek(machine, frame + 8, &address);
    struct call framed = has_frame ? call_at(view, target, address) : (struct call){0};
    uint64_t nearest = may_be_start(code, framed.callee, machine->pc) ? framed.callee : 0;
    if (!framed.exists || framed.callee) {
        uint64_t own = machine->registers[RETURN_REGISTER];
#ifdef __x86_64__
        uint64_t at =
            nearest_call(view, target, code, machine, framed.exists ? frame : UINT64_MAX, &nearest);
        if (at > top && is_lost(machine) && cfi_peek(machine, at - 8, &next) &&
            next - at < LARGEST_FRAME)
            machine->registers[FRAME_REGISTER] = next;
        if (at && cfi_peek(machine, at, &own))
            return go_to(machine, own, at + 8);
        own = cfi_peek(machine, top, &own) ? own : 0;
        top += 8;
#endif
        if (!nearest && is_innermost && call_at(view, target, own).exists)
            return go_to(machine, own, top);
    }
    /* The dynamic loader's entry point has no unwind table, and calls libraries' constructors. */
    if (!frame && code->entry && machine->pc - code->bias - code->entry < LARGEST_ENTRY)
        return GUESS_OUTERMOST;
    if (!framed.exists)
        return has_frame && !next && code_known(target, address) ? GUESS_OUTERMOST : GUESS_FAILED;
    machine->registers[FRAME_REGISTER] = next;
    return go_to(machine, address, frame + 16);
}
