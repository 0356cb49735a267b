#include "base/os/sandbox.h"
#include "base/system.h"
#include "unit.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    FIXED_STEPS = 8,
    STEPS = 24,
    CALLS = 16,
};

#define STEP(code, k) ((struct sock_filter)BPF_STMT(code, (uint32_t)(k)))

static uint32_t small_or_any(void) {
    return (uint32_t)(random_below(2) ? random_below(4) : random_word());
}

static struct sock_filter random_step(size_t left) {
    static const uint16_t sums[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_OR, BPF_AND, BPF_XOR};
    static const uint16_t tests[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    uint16_t source = random_below(2) ? BPF_X : BPF_K;
    struct sock_filter steps[] = {
        STEP(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 4 * random_below(12)),
        STEP(random_below(2) ? BPF_LD | BPF_IMM : BPF_LDX | BPF_IMM, small_or_any()),
        STEP(random_below(2) ? BPF_LD | BPF_MEM : BPF_LDX | BPF_MEM, random_below(2)),
        STEP(random_below(2) ? BPF_ST : BPF_STX, random_below(2)),
        STEP(random_below(2) ? BPF_MISC | BPF_TAX : BPF_MISC | BPF_TXA, 0),
        STEP(random_below(2) ? BPF_ALU | BPF_LSH : BPF_ALU | BPF_RSH, random_below(32)),
        STEP(random_below(2) ? BPF_ALU | BPF_DIV : BPF_ALU | BPF_NEG, 1 + random_below(9)),
        STEP(BPF_ALU | sums[random_below(COUNT_OF(sums))] | source, small_or_any()),
        STEP(BPF_JMP | BPF_JA, random_below(MIN(left, 2))),
        {(uint16_t)(BPF_JMP | tests[random_below(4)] | source), (uint8_t)random_below(MIN(left, 3)),
         (uint8_t)random_below(MIN(left, 3)), small_or_any()}};
    return steps[random_below(COUNT_OF(steps))];
}

/* Makes getppid fail or not, by one bit of a random calculation on its arguments. */
static struct sock_fprog random_filter(struct sock_filter *code) {
    unsigned short length = 0;
    code[length++] = STEP(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr));
    code[length++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 1, 0);
    code[length++] = STEP(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    code[length++] = STEP(BPF_ST, 0);
    code[length++] = STEP(BPF_ST, 1);
    for (size_t left = STEPS; left; left--)
        code[length++] = random_step(left);
    code[length++] =
        (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, 1U << random_below(3), 0, 1);
    code[length++] = STEP(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    code[length++] = STEP(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EDOM);
    return (struct sock_fprog){length, code};
}

/* In a child. Returns 0 if all agree, and 77 if it may not have filters. */
static int compare(const struct sock_fprog *filter, long arguments[CALLS][6]) {
    size_t size;
    sandbox_add(filter);
    const char *text = sandbox_describe(&size);
    sandbox_inherit(text); /* The copy must not change any answer. */
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, filter) != 0)
        return errno == ENOSYS ? 77 : 2;
    for (size_t i = 0; i < CALLS; i++) {
        bool passed = raw_syscall(SYS_getppid, arguments[i]) != -EDOM;
        if (sandbox_would_pass(filter, SYS_getppid, arguments[i]) != passed ||
            sandbox_would_pass(NULL, SYS_getppid, arguments[i]) != passed)
            return 1;
    }
    return 0;
}

TEST(filters_give_the_kernels_answers) {
    for (int round = 0; round < 300; round++) {
        struct sock_filter code[FIXED_STEPS + STEPS];
        struct sock_fprog filter = random_filter(code);
        long arguments[CALLS][6];
        for (size_t i = 0; i < (size_t)CALLS * 6; i++)
            arguments[i / 6][i % 6] = (long)((uint64_t)small_or_any() << 32 | small_or_any());
        pid_t child = fork();
        if (child == 0)
            _exit(compare(&filter, arguments));
        int status = -1;
        assert_int_equal(waitpid(child, &status, 0), child);
        if (status == W_EXITCODE(77, 0)) {
            print_message("seccomp is not available here\n");
            skip();
        }
        assert_int_equal(status, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(filters_give_the_kernels_answers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
