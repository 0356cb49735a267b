/* Applies the rules of one frame. A stack can hold anything, so every read is checked first. */
#include "base/system.h"
#include "unwind/bytes.h"
#include "unwind/cfi.h"

#include <sys/prctl.h>

enum {
    OP_DEREF = 0x06,
    OP_CONST1U = 0x08,
    OP_CONST8S = 0x0f,
    OP_CONSTU,
    OP_CONSTS,
    OP_DROP = 0x13,
    OP_AND = 0x1a,
    OP_MINUS = 0x1c,
    OP_MUL = 0x1e,
    OP_PLUS = 0x22,
    OP_PLUS_UCONST,
    OP_SHL,
    OP_GE = 0x2a,
    OP_LIT0 = 0x30,
    OP_BREG0 = 0x70,
    OP_BREGX = 0x92,
};

__attribute__((no_sanitize("address", "thread"))) bool cfi_peek(struct machine *machine,
                                                                uint64_t address, uint64_t *value) {
    uint64_t page = address / 4096;
    if (address % 8 || !page)
        return false;
    if (machine->foreign)
        return machine->foreign->peek(machine->foreign, address, value);
    if (page != machine->readable && !memory_is_readable(address))
        return false;
    machine->readable = page;
    *value = *(const volatile uint64_t *)address;
    return true;
}

/* Threads seldom change their vectors' length, so another process is taken to have ours. */
static uint64_t vector_granules(struct machine *machine) {
#ifdef __aarch64__
    if (!machine->vector_granules)
        machine->vector_granules =
            (uint64_t)(MAX(prctl(PR_SVE_GET_VL), 0) & PR_SVE_VL_LEN_MASK) / 8;
#endif
    return machine->vector_granules;
}

static bool push_value(struct machine *machine, struct bytes *code, unsigned op, uint64_t *value) {
    if (op >= OP_LIT0 && op < OP_LIT0 + 32) {
        *value = op - OP_LIT0;
    } else if (op >= OP_BREG0 && op < OP_BREG0 + REGISTERS) {
        *value = machine->registers[op - OP_BREG0] + bytes_leb(code, true);
    } else if (op == OP_BREGX) {
        uint64_t number = bytes_leb(code, false);
        *value = number < REGISTERS ? machine->registers[number] : vector_granules(machine);
        code->failed |= number >= REGISTERS && (number != GRANULES_REGISTER || !*value);
        *value += bytes_leb(code, true);
    } else if (op == OP_CONSTU || op == OP_CONSTS) {
        *value = bytes_leb(code, op == OP_CONSTS);
    } else if (op >= OP_CONST1U && op <= OP_CONST8S) {
        size_t size = 1U << (op - OP_CONST1U) / 2;
        uint64_t sign = op & 1 ? UINT64_C(1) << (8 * size - 1) : 0;
        *value = (bytes_fixed(code, size) ^ sign) - sign;
    } else {
        return false;
    }
    return true;
}

static bool combine(unsigned op, uint64_t *left, uint64_t right) {
    if (op == OP_AND)
        *left &= right;
    else if (op == OP_MINUS)
        *left -= right;
    else if (op == OP_MUL)
        *left *= right;
    else if (op == OP_PLUS)
        *left += right;
    else if (op == OP_SHL)
        *left <<= right & 63;
    else if (op == OP_GE)
        *left = (int64_t)*left >= (int64_t)right;
    else
        return op == OP_DROP;
    return true;
}

/* The part of DWARF's stack machine that compilers, linkers and libc use for realigned stacks, PLT
 * entries, signal frames and SVE's frames. `*value` starts on the stack, and gets the result. */
static bool evaluate(const struct frame_index *index, int32_t where, struct machine *machine,
                     uint64_t *value) {
    struct bytes code = {index->header + where, index->end, false};
    uint64_t length = bytes_leb(&code, false);
    code.end = code.at + MIN(length, (uint64_t)(code.end - code.at));
    uint64_t stack[8] = {*value};
    size_t top = 0;
    while (code.at < code.end) {
        unsigned op = (unsigned)bytes_fixed(&code, 1);
        if (top + 1 < COUNT_OF(stack) && push_value(machine, &code, op, &stack[top + 1]))
            top++;
        else if (op == OP_PLUS_UCONST)
            stack[top] += bytes_leb(&code, false);
        else if (top && combine(op, &stack[top - 1], stack[top]))
            top--;
        else if (op != OP_DEREF || !cfi_peek(machine, stack[top], &stack[top]))
            return false;
    }
    *value = stack[top];
    return !code.failed;
}

static bool recover(const struct frame_index *index, enum rule_kind kind, int32_t operand,
                    uint64_t frame, struct machine *machine, uint64_t *value) {
    if (kind == RULE_SAME || kind == RULE_UNDEFINED)
        return true;
    if (kind == RULE_IN_REGISTER) {
        *value = machine->registers[(uint32_t)operand % REGISTERS];
        return (uint32_t)operand < REGISTERS;
    }
    *value = frame;
    if (kind == RULE_AT_OFFSET || kind == RULE_IS_OFFSET)
        *value += (uint64_t)operand;
    else if (!evaluate(index, operand, machine, value))
        return false;
    return kind == RULE_IS_OFFSET || kind == RULE_IS_EXPRESSION || cfi_peek(machine, *value, value);
}

bool cfi_step(const struct frame_index *index, const struct frame_rules *rules,
              struct machine *machine) {
    static const uint8_t followed[] = {FOLLOWED_REGISTERS};
    uint64_t frame = machine->registers[rules->frame_register] + (uint64_t)rules->frame_value;
    if (rules->frame_is_expression && !evaluate(index, rules->frame_value, machine, &frame))
        return false;
    uint64_t values[FOLLOWED];
    for (size_t i = 0; i < FOLLOWED; i++) {
        values[i] = machine->registers[followed[i]];
        /* An epilogue can leave a stale rule for a saved register. Only the return address must
         * hold. */
        if (!recover(index, rules->kinds[i], rules->values[i], frame, machine, &values[i]) &&
            i == 0)
            return false;
    }
    bool moved = frame != machine->registers[STACK_REGISTER] || values[0] != machine->pc;
    for (size_t i = 0; i < FOLLOWED; i++)
        machine->registers[followed[i]] = values[i];
    machine->registers[STACK_REGISTER] = frame;
    machine->pc = values[0] & ((UINT64_C(1) << 48) - 1); /* AArch64 may sign the top bits. */
    return moved;
}
