/* Runs a function's call frame instructions up to one address. The codes are those of DWARF 5,
 * section 7.24, in its own layout or that of .eh_frame in the Linux Standard Base. */
#include "unwind/bytes.h"
#include "unwind/cfi.h"

enum {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_VAL_OFFSET,
    CFA_VAL_OFFSET_SF,
    CFA_VAL_EXPRESSION,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE,
    CFA_ADVANCE_LOC = 0x40, /* These three have an operand in their low six bits. */
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0,
};

struct interpreter {
    const struct frame_index *index;
    struct bytes code;
    uint64_t code_unit;
    uint64_t data_unit;
    uint64_t reached; /* From the function's start. */
    uint8_t encoding; /* Of the function's addresses. */
    bool augmented;
    struct frame_rules rules;
    struct frame_rules initial;
    struct frame_rules saved[4];
    size_t saved_count;
};

static size_t place_of(uint64_t number) {
    static const uint8_t followed[] = {FOLLOWED_REGISTERS};
    size_t place = 0;
    while (place < FOLLOWED && followed[place] != number)
        place++;
    return place;
}

static void set_rule(struct interpreter *in, uint64_t number, enum rule_kind kind, uint64_t value) {
    size_t place = place_of(number);
    if (place < FOLLOWED) {
        in->rules.kinds[place] = (uint8_t)kind;
        in->rules.values[place] = (int32_t)value;
    }
}

static void restore_rule(struct interpreter *in, uint64_t number) {
    size_t place = place_of(number);
    if (place < FOLLOWED)
        set_rule(in, number, in->initial.kinds[place], (uint64_t)in->initial.values[place]);
}

static uint64_t operand(struct interpreter *in) {
    return bytes_leb(&in->code, false);
}

static uint64_t scaled(struct interpreter *in, bool is_signed) {
    return bytes_leb(&in->code, is_signed) * in->data_unit;
}

static uint64_t expression(struct interpreter *in) {
    uint64_t where = (uint64_t)(in->code.at - in->index->header);
    bytes_take(&in->code, operand(in));
    return where;
}

static void define_frame(struct interpreter *in, unsigned code) {
    struct frame_rules *rules = &in->rules;
    if (code == CFA_DEF_CFA || code == CFA_DEF_CFA_SF || code == CFA_DEF_CFA_REGISTER) {
        uint64_t number = operand(in);
        rules->frame_register = (uint8_t)MIN(number, REGISTERS);
    }
    rules->frame_is_expression = code == CFA_DEF_CFA_EXPRESSION;
    if (code == CFA_DEF_CFA || code == CFA_DEF_CFA_OFFSET)
        rules->frame_value = (int32_t)operand(in);
    else if (code == CFA_DEF_CFA_EXPRESSION)
        rules->frame_value = (int32_t)expression(in);
    else if (code != CFA_DEF_CFA_REGISTER)
        rules->frame_value = (int32_t)scaled(in, true);
}

/* The instructions whose first operand is a register. */
static bool define_register(struct interpreter *in, unsigned code) {
    uint64_t number = operand(in);
    if (code == CFA_OFFSET_EXTENDED || code == CFA_OFFSET_EXTENDED_SF)
        set_rule(in, number, RULE_AT_OFFSET, scaled(in, code == CFA_OFFSET_EXTENDED_SF));
    else if (code == CFA_VAL_OFFSET || code == CFA_VAL_OFFSET_SF)
        set_rule(in, number, RULE_IS_OFFSET, scaled(in, code == CFA_VAL_OFFSET_SF));
    else if (code == CFA_EXPRESSION || code == CFA_VAL_EXPRESSION)
        set_rule(in, number, code == CFA_EXPRESSION ? RULE_AT_EXPRESSION : RULE_IS_EXPRESSION,
                 expression(in));
    else if (code == CFA_UNDEFINED || code == CFA_SAME_VALUE)
        set_rule(in, number, code == CFA_UNDEFINED ? RULE_UNDEFINED : RULE_SAME, 0);
    else if (code == CFA_REGISTER)
        set_rule(in, number, RULE_IN_REGISTER, operand(in));
    else if (code == CFA_RESTORE_EXTENDED)
        restore_rule(in, number);
    else
        return code == CFA_GNU_ARGS_SIZE;
    return true;
}

static bool perform(struct interpreter *in, unsigned code) {
    switch (code & 0xc0 ? code & 0xc0 : code) {
    case CFA_NOP:
    case CFA_NEGATE_RA_STATE:
        return true;
    case CFA_ADVANCE_LOC:
        in->reached += (code & 0x3f) * in->code_unit;
        return true;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        in->reached += bytes_fixed(&in->code, 1U << (code - CFA_ADVANCE_LOC1)) * in->code_unit;
        return true;
    case CFA_OFFSET:
        set_rule(in, code & 0x3f, RULE_AT_OFFSET, scaled(in, false));
        return true;
    case CFA_RESTORE:
        restore_rule(in, code & 0x3f);
        return true;
    case CFA_REMEMBER_STATE:
        if (in->saved_count == COUNT_OF(in->saved))
            return false;
        in->saved[in->saved_count++] = in->rules;
        return true;
    case CFA_RESTORE_STATE:
        if (!in->saved_count)
            return false;
        in->rules = in->saved[--in->saved_count];
        return true;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
    case CFA_DEF_CFA_EXPRESSION:
        define_frame(in, code);
        return true;
    default:
        return define_register(in, code);
    }
}

static bool run(struct interpreter *in, uint64_t wanted) {
    while (in->code.at < in->code.end && in->reached <= wanted)
        if (!perform(in, (unsigned)bytes_fixed(&in->code, 1)))
            return false;
    return !in->code.failed;
}

/* The body of the entry at `start`, after its length. */
static struct bytes entry_at(const struct frame_index *index, const uint8_t *start) {
    struct bytes bytes = {start, index->end, false};
    uint64_t length = bytes_fixed(&bytes, 4);
    start = bytes.at;
    bytes_take(&bytes, length);
    return (struct bytes){start, bytes.at, bytes.failed};
}

/* A pointer as it is stored. Only its size matters here, or its value as a length. */
static uint64_t encoded(struct bytes *bytes, uint64_t encoding) {
    static const uint8_t sizes[8] = {8, 0, 2, 4, 8};
    size_t size = sizes[encoding & 7];
    return size ? bytes_fixed(bytes, size) : bytes_leb(bytes, false);
}

/* Reads and runs the part that many functions share. */
static bool run_common(struct interpreter *in, const uint8_t *start) {
    struct bytes *code = &in->code;
    *code = entry_at(in->index, start);
    uint64_t id = bytes_fixed(code, 4);
    uint64_t version = bytes_fixed(code, 1);
    const uint8_t *letters = code->at;
    while (bytes_fixed(code, 1))
        continue;
    if (version >= 4)
        bytes_take(code, 2); /* The sizes of an address and of a segment. */
    in->code_unit = operand(in);
    in->data_unit = bytes_leb(code, true);
    uint64_t return_register = version == 1 ? bytes_fixed(code, 1) : operand(in);
    if (code->failed || id != (in->index->is_debug ? UINT32_MAX : 0) ||
        return_register != RETURN_REGISTER || (*letters && *letters != 'z'))
        return false;
    in->augmented = *letters;
    uint64_t length = in->augmented ? operand(in) : 0;
    struct bytes extra = {code->at, code->end, false};
    bytes_take(code, length);
    for (; *letters; letters++) {
        uint64_t encoding = strchr("RPL", *letters) ? bytes_fixed(&extra, 1) : 0;
        if (*letters == 'R')
            in->encoding = (uint8_t)encoding;
        else if (*letters == 'P')
            encoded(&extra, encoding);
        in->rules.is_signal_frame |= *letters == 'S';
    }
    return run(in, UINT64_MAX);
}

/* Runs the shared part, and leaves the function's own entry at its start. */
static bool open_description(struct interpreter *in, const uint8_t *description) {
    const struct frame_index *index = in->index;
    struct bytes own = entry_at(index, description);
    uint64_t before = (uint64_t)(own.at - index->start);
    uint64_t pointer = bytes_fixed(&own, 4);
    uint64_t common = index->is_debug ? pointer : before - pointer;
    if (own.failed || common >= (uint64_t)(index->end - index->start) ||
        (!index->is_debug && !pointer) || !run_common(in, index->start + common))
        return false;
    in->initial = in->rules;
    in->code = own;
    return true;
}

/* Compilers write an address in .eh_frame as four bytes, from its own place. */
bool cfi_start_of(const struct frame_index *index, const uint8_t *entry, uint64_t *start) {
    struct interpreter in = {.index = index};
    if (!open_description(&in, entry) || in.encoding != (index->is_debug ? 0 : 0x1b))
        return false;
    uint64_t place = index->header_address + (uint64_t)(in.code.at - index->header);
    *start = encoded(&in.code, in.encoding);
    *start = index->is_debug ? *start : place + (uint64_t)(int64_t)(int32_t)*start;
    return !in.code.failed;
}

bool cfi_rules(const struct frame_index *index, uint64_t address, struct frame_rules *rules) {
    uint64_t start;
    const uint8_t *description = frame_index_find(index, address, &start);
    struct interpreter in = {.index = index};
    if (!description || !open_description(&in, description))
        return false;
    encoded(&in.code, in.encoding);
    uint64_t length = encoded(&in.code, in.encoding);
    if (in.augmented)
        expression(&in);
    if (address - start >= length || !run(&in, address - start))
        return false;
    *rules = in.rules;
    return rules->frame_register < REGISTERS;
}
