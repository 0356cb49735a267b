#include "sample/unwind.h"

#include "base/hash.h"

static struct machine machine_of(const ucontext_t *context) {
    struct machine machine = {0};
#ifdef __x86_64__
    static const int order[REGISTERS] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                         REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                         REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    for (size_t i = 0; i < REGISTERS; i++)
        machine.registers[i] = (uint64_t)context->uc_mcontext.gregs[order[i]];
    machine.pc = machine.registers[RETURN_REGISTER];
#else
    for (size_t i = 0; i < STACK_REGISTER; i++)
        machine.registers[i] = context->uc_mcontext.regs[i];
    machine.registers[STACK_REGISTER] = context->uc_mcontext.sp;
    machine.pc = context->uc_mcontext.pc;
#endif
    return machine;
}

static const struct known_place *place_at(struct unwinder *unwinder, uintptr_t address) {
    struct known_place *place = &unwinder->cache[hash_word(address) % COUNT_OF(unwinder->cache)];
    if (place->code && place->address == address && LOAD(place->code->loaded))
        return place;
    const struct code *code = code_at(address, unwinder->depth == 0);
    if (!code)
        return NULL;
    place->address = address;
    place->code = code;
    place->described = cfi_rules(&code->index, address - code->bias, &place->rules);
    return place;
}

void unwind(struct unwinder *unwinder, const ucontext_t *context) {
    struct machine machine = machine_of(context);
    /* The kernel has put the signal's frame on this stack, mostly in the very page that is wanted.
     */
    machine.readable = (uintptr_t)context / 4096;
    unwinder->depth = 0;
    unwinder->whole = false;
    /* A return address follows its call, and may be in the next line or even the next function. */
    for (bool exact = true; unwinder->depth < DEEPEST_STACK;) {
        uintptr_t address = machine.pc - !exact;
        const struct known_place *place = place_at(unwinder, address);
        if (!place)
            return;
        unwinder->frames[unwinder->depth].address = address - place->code->bias;
        unwinder->frames[unwinder->depth++].module = place->code->id;
        if (!place->described)
            return;
        unwinder->whole = place->rules.kinds[0] == RULE_UNDEFINED;
        if (unwinder->whole || !cfi_step(&place->code->index, &place->rules, &machine))
            return;
        exact = place->rules.is_signal_frame;
    }
}
