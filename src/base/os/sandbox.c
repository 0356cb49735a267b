#include "base/os/sandbox.h"

#include "base/digits.h"
#include "base/hash.h"
#include "base/system.h"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#define OWN_ARCH AUDIT_ARCH_X86_64
#else
#define OWN_ARCH AUDIT_ARCH_AARCH64
#endif

struct filter {
    struct filter *next;
    size_t length; /* 0 once it is withdrawn. */
    struct sock_filter code[];
};

static struct filter *filters;
static long filter_count;

enum {
    STEP_DIGITS = 2 * sizeof(struct sock_filter),
    LONGEST_VARIABLE = 64 << 10, /* Twice as much would make an exec fail. */
};

static struct filter *make(size_t length) {
    struct filter *filter = pages_get(sizeof *filter + length * sizeof *filter->code);
    if (filter)
        filter->length = length;
    return filter;
}

static void keep(struct filter *filter) {
    FETCH_ADD(filter_count, 1);
    filter->next = LOAD(filters);
    while (!__atomic_compare_exchange_n(&filters, &filter->next, filter, true, __ATOMIC_SEQ_CST,
                                        __ATOMIC_RELAXED))
        continue;
}

struct filter *sandbox_add(const struct sock_fprog *program) {
    struct filter *filter = make(program->len);
    if (filter) {
        memcpy(filter->code, program->filter, program->len * sizeof *program->filter);
        keep(filter);
    }
    return filter;
}

/* Each filter is its instructions in hexadecimal, and a comma. */
char *sandbox_describe(size_t *size) {
    const struct filter *first = ACQUIRE(filters);
    *size = 1;
    for (const struct filter *filter = first; filter; filter = filter->next)
        *size += LOAD(filter->length) * STEP_DIGITS + 1;
    char *text = *size < LONGEST_VARIABLE ? pages_get(*size) : NULL;
    char *at = text;
    for (const struct filter *filter = first; text && filter; filter = filter->next) {
        size_t length = LOAD(filter->length);
        for (size_t i = 0; i < length; i++)
            at = digits_put_hex(at, load_word((const char *)&filter->code[i]));
        at = stpcpy(at, length ? "," : "");
    }
    return text;
}

void sandbox_inherit(const char *text) {
    for (const char *end; text && (end = strchr(text, ',')); text = end + 1) {
        struct filter *filter = make((size_t)(end - text) / STEP_DIGITS);
        for (size_t i = 0; filter && i < filter->length; i++) {
            char digits[STEP_DIGITS + 1] = "";
            uint64_t word = strtoull(memcpy(digits, text + i * STEP_DIGITS, STEP_DIGITS), NULL, 16);
            memcpy(&filter->code[i], &word, sizeof word);
        }
        if (filter)
            keep(filter);
    }
}

void sandbox_withdraw(struct filter *filter) {
    STORE(filter->length, 0);
    FETCH_ADD(filter_count, -1);
}

bool sandbox_is_active(void) {
    return LOAD(filter_count);
}

static uint32_t calculate(unsigned operation, uint32_t a, uint32_t b) {
    switch (operation) {
    case BPF_ADD:
        return a + b;
    case BPF_SUB:
        return a - b;
    case BPF_MUL:
        return a * b;
    case BPF_DIV:
        return b ? a / b : 0;
    case BPF_OR:
        return a | b;
    case BPF_AND:
        return a & b;
    case BPF_XOR:
        return a ^ b;
    case BPF_LSH:
        return a << (b & 31);
    case BPF_RSH:
        return a >> (b & 31);
    default:
        return -a;
    }
}

static uint32_t jump_length(const struct sock_filter *step, uint32_t a, uint32_t b) {
    unsigned test = BPF_OP(step->code);
    if (test == BPF_JA)
        return step->k;
    bool holds = test == BPF_JEQ   ? a == b
                 : test == BPF_JGT ? a > b
                 : test == BPF_JGE ? a >= b
                                   : a & b;
    return holds ? step->jt : step->jf;
}

static uint32_t load(const struct sock_filter *step, const struct seccomp_data *call,
                     const uint32_t *memory) {
    uint32_t value = step->k;
    if (BPF_MODE(step->code) == BPF_ABS && step->k <= sizeof *call - sizeof value)
        memcpy(&value, (const char *)call + step->k, sizeof value);
    else if (BPF_MODE(step->code) == BPF_MEM)
        value = memory[step->k % BPF_MEMWORDS];
    else if (BPF_MODE(step->code) == BPF_LEN)
        value = sizeof *call;
    return value;
}

/* Runs a program of classic BPF. The kernel may not have checked it yet. */
static uint32_t verdict(const struct sock_filter *code, size_t length,
                        const struct seccomp_data *call) {
    uint32_t a = 0;
    uint32_t x = 0;
    uint32_t memory[BPF_MEMWORDS] = {0};
    for (size_t at = 0; at < length; at++) {
        const struct sock_filter *step = &code[at];
        uint32_t operand = BPF_SRC(step->code) == BPF_X ? x : step->k;
        switch (BPF_CLASS(step->code)) {
        case BPF_LD:
            a = load(step, call, memory);
            break;
        case BPF_LDX:
            x = load(step, call, memory);
            break;
        case BPF_ST:
        case BPF_STX:
            memory[step->k % BPF_MEMWORDS] = BPF_CLASS(step->code) == BPF_ST ? a : x;
            break;
        case BPF_ALU:
            a = calculate(BPF_OP(step->code), a, operand);
            break;
        case BPF_JMP:
            at += jump_length(step, a, operand);
            break;
        case BPF_RET:
            return BPF_RVAL(step->code) == BPF_A ? a : step->k;
        default:
            a = x = BPF_MISCOP(step->code) == BPF_TAX ? a : x;
        }
    }
    return SECCOMP_RET_ALLOW; /* The kernel refuses a filter that can get here. */
}

static uint32_t action_for(const struct sock_filter *code, size_t length, long number,
                           const long arguments[6]) {
    struct seccomp_data call = {.nr = (int)number, .arch = OWN_ARCH};
    memcpy(call.args, arguments, sizeof call.args);
    uint32_t action = verdict(code, length, &call) & SECCOMP_RET_ACTION_FULL;
    return action == SECCOMP_RET_LOG ? SECCOMP_RET_ALLOW : action;
}

static bool all_answer(uint32_t other_action, long number, const long arguments[6]) {
    for (const struct filter *filter = ACQUIRE(filters); filter; filter = filter->next) {
        uint32_t action = action_for(filter->code, LOAD(filter->length), number, arguments);
        if (action != SECCOMP_RET_ALLOW && action != other_action)
            return false;
    }
    return true;
}

bool sandbox_would_pass(const struct sock_fprog *filter, long number, const long arguments[6]) {
    return filter ? action_for(filter->filter, filter->len, number, arguments) == SECCOMP_RET_ALLOW
                  : all_answer(SECCOMP_RET_ALLOW, number, arguments);
}

UNSANITIZED bool sandbox_allows(long number, const long arguments[6]) {
    return !ACQUIRE(filters) || all_answer(SECCOMP_RET_ERRNO, number, arguments);
}

long sandbox_filter_count(void) {
    return LOAD(filter_count);
}
