#include "unwind/unwind.h"

#include "base/hash.h"
#include "unwind/guess.h"
#include "unwind/modules.h"

struct machine machine_of(const ucontext_t *context) {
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

/* No reader can name an address of a deleted file, so each function gets a record of its own. */
static uint32_t module_in_deleted(struct target *target, const struct code *code,
                                  const struct frame_index *index, uint64_t address) {
    const Elf64_Sym *symbol = elf_function_at(&code->symbols, address);
    uint64_t start = 0;
    if (!symbol && index)
        frame_index_find(index, address, &start);
    uint32_t id =
        module_of_function(target, MODULE_DELETED, code->path,
                           symbol ? elf_symbol_name(&code->symbols, symbol) : "", (uint32_t)start);
    return id ? id : code->id;
}

static const struct known_place *place_at(struct unwinder *unwinder, struct target *target,
                                          uintptr_t address) {
    struct known_place *place = &unwinder->cache[hash_word(address) % COUNT_OF(unwinder->cache)];
    if (place->code && place->address == address && LOAD(place->code->loaded))
        return place;
    const struct code *code = code_at(target, address, unwinder->depth == 0);
    if (!code)
        return NULL;
    place->address = address;
    place->code = code;
    address -= code->bias;
    place->index = cfi_rules(&code->index, address, &place->rules)         ? &code->index
                   : cfi_rules(&code->debug_index, address, &place->rules) ? &code->debug_index
                                                                           : NULL;
    place->module = code->path ? module_in_deleted(target, code, place->index, address) : code->id;
    return place;
}

static void find_frame_pointer(const struct known_place *place, struct machine *machine) {
    const struct frame_rules *rules = &place->rules;
    const struct code *code = place->code;
    bool is_needed = rules->frame_is_expression ? !rules->is_signal_frame
                                                : rules->frame_register == FRAME_REGISTER;
    uint64_t start;
    if (is_needed && frame_index_find(place->index, place->address - code->bias, &start))
        machine->registers[FRAME_REGISTER] = machine->foreign->find_frame(
            machine->foreign, start + code->bias, machine->registers[STACK_REGISTER]);
}

/* Returns whether it has met the interpreter. */
static bool walk(struct unwinder *unwinder, struct memory_view *view, struct target *target,
                 struct machine *machine) {
    bool in_python = false;
    /* A return address follows its call, and may be in the next line or even the next function. */
    for (bool exact = true; machine->pc && unwinder->depth < DEEPEST_STACK;) {
        uintptr_t address = machine->pc - !exact;
        const struct known_place *place = place_at(unwinder, target, address);
        if (!place)
            break;
        struct unwound_frame *frame = &unwinder->frames[unwinder->depth++];
        *frame = (struct unwound_frame){address - place->code->bias, .module = place->module};
        in_python |= place->code->python.is_known;
        if (place->index) {
            if (machine->foreign && machine->foreign->find_frame &&
                !machine->registers[FRAME_REGISTER])
                find_frame_pointer(place, machine);
            unwinder->whole = place->rules.kinds[0] == RULE_UNDEFINED;
            if (unwinder->whole || !cfi_step(place->index, &place->rules, machine))
                break;
            exact = place->rules.is_signal_frame;
        } else {
            enum guess guess = guess_caller(view, target, place->code, machine, exact);
            unwinder->whole = guess == GUESS_OUTERMOST;
            if (guess != GUESS_FOUND)
                break;
            exact = false;
        }
        frame->end = machine->registers[STACK_REGISTER];
    }
    if (unwinder->whole)
        unwinder->frames[unwinder->depth - 1].end = UINT64_MAX;
    return in_python;
}

void unwind(struct unwinder *unwinder, struct target *target, struct machine machine) {
    struct memory_view view = {.target = target};
    unwinder->depth = 0;
    unwinder->whole = false;
    bool in_python = walk(unwinder, &view, target, &machine);
    const struct code *interpreter = ACQUIRE(target->interpreter);
    if ((in_python || !unwinder->whole) && !unwinder->skips_python && interpreter &&
        LOAD(interpreter->loaded))
        mixed_add_python(unwinder, &view, target, interpreter);
}
