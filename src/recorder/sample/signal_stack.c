#include "recorder/sample/signal_stack.h"

#include "base/os/sandbox.h"
#include "recorder/sample/state.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    GUARD = 64 << 10,
    FRAME_UNIT = 64, /* The kernel aligns the saved vector registers to this. */
    /* No program is likely to choose this size, so it marks a stack as takt's. */
    SIZE = (256 << 10) - 3 * FRAME_UNIT,
#ifdef __x86_64__
    CONTEXT_OFFSET = 8,
    RED_ZONE = 128,
    SMALLEST = 2048,
#else
    CONTEXT_OFFSET = sizeof(siginfo_t),
    RED_ZONE = 0,
    SMALLEST = 5120,
#endif
};

/* A stack that no thread has. This lies just above it. */
struct spare_stack {
    struct spare_stack *next;
};

static THREAD_LOCAL char *own_top;
static THREAD_LOCAL stack_t programs; /* Of size 0 if it has none. */

/* Untouched, it costs a process nothing. A forked child goes on with the one that it is given. */
static _Alignas(FRAME_UNIT) char first_stack[SIZE + sizeof(struct spare_stack)];
static bool first_is_taken;

static struct diverted handlers[_NSIG];

/* Go asks the kernel for a thread's signal stack, and dies if its handlers run anywhere else. It is
 * known by the action that it sets for SIGURG. */
static bool handlers_stay;

/* Returns its top. */
static char *take_stack(void) {
    struct spare_stack *spare = sampling->spare_stacks;
    if (spare) {
        sampling->spare_stacks = spare->next;
        return (char *)spare;
    }
    if (!first_is_taken) {
        first_is_taken = true;
        return first_stack + SIZE;
    }
    size_t size = GUARD + sizeof first_stack;
    char *pages = pages_map(size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (pages) /* After mlockall, it would count against the program's limit. */
        syscall(SYS_munlock, pages, size);
    if (pages && syscall(SYS_mprotect, pages + GUARD, size - GUARD, PROT_READ | PROT_WRITE) == 0)
        return pages + GUARD + SIZE;
    pages_put(pages, size);
    return NULL;
}

static void keep_spare(char *top) {
    struct spare_stack *spare = (struct spare_stack *)top;
    spare->next = sampling->spare_stacks;
    sampling->spare_stacks = spare;
}

bool signal_stack_install(void) {
    char *top = own_top ? NULL : take_stack();
    if (top && syscall(SYS_sigaltstack, &(stack_t){top - SIZE, .ss_size = SIZE}, &programs) == 0)
        own_top = top;
    else if (top)
        keep_spare(top);
    return own_top;
}

void signal_stack_remove(void) {
    if (!own_top)
        return;
    struct signal_guard guard;
    sampling_lock(&guard);
    if (syscall(SYS_sigaltstack, &programs, NULL) == 0) {
        keep_spare(own_top);
        own_top = NULL;
    }
    sampling_unlock(&guard);
}

UNSANITIZED bool signal_stack_is_installed(void) {
    return own_top;
}

UNSANITIZED bool signal_stack_is_takts(const stack_t *stack) {
    return stack->ss_size == SIZE;
}

UNSANITIZED static bool holds(const stack_t *stack, uintptr_t pointer) {
    return pointer - (uintptr_t)stack->ss_sp - 1 < stack->ss_size;
}

UNSANITIZED bool signal_stack_is_on_programs(void) {
    return own_top && holds(&programs, (uintptr_t)__builtin_frame_address(0));
}

int signal_stack_exchange(const stack_t *stack, stack_t *old) {
    static const stack_t none = {.ss_flags = SS_DISABLE};
    stack_t before = programs;
    bool in_use = signal_stack_is_on_programs();
    if (stack) {
        if (in_use)
            return -EPERM;
        if (stack->ss_flags && stack->ss_flags != SS_DISABLE && stack->ss_flags != SS_ONSTACK)
            return -EINVAL;
        if (stack->ss_flags != SS_DISABLE && stack->ss_size < SMALLEST)
            return -ENOMEM;
        struct signal_guard guard;
        signal_guard_begin(&guard);
        programs = stack->ss_flags == SS_DISABLE
                       ? none
                       : (stack_t){.ss_sp = stack->ss_sp, .ss_size = stack->ss_size};
        signal_guard_end(&guard);
    }
    before.ss_flags |= in_use ? SS_ONSTACK : 0;
    if (old)
        *old = before;
    return 0;
}

/* Corrects the pointer that a signal's frame has to a part of itself. */
UNSANITIZED static void correct(ucontext_t *context, intptr_t distance) {
#ifdef __x86_64__
    if (context->uc_mcontext.fpregs)
        context->uc_mcontext.fpregs = (void *)((char *)context->uc_mcontext.fpregs + distance);
#else
    for (struct _aarch64_ctx *part = (void *)context->uc_mcontext.__reserved; part->magic;
         part = (void *)((char *)part + part->size))
        if (part->magic == EXTRA_MAGIC)
            ((struct extra_context *)part)->datap += (uint64_t)distance;
#endif
}

/* A handler that is called by another has no frame of the kernel's. */
UNSANITIZED static bool is_from_kernel(uintptr_t frame, const ucontext_t *context) {
    return (uintptr_t)context == frame + CONTEXT_OFFSET;
}

/* The assembly below calls these two, with the stack pointer that a handler would begin with. */
intptr_t signal_stack_move_frame(int number, uintptr_t frame, ucontext_t *context);
sighandler_t signal_stack_unblock(int number, uintptr_t frame, const ucontext_t *context);
void signal_stack_diversion(int number);

/* Copies the frame that the kernel has just put on takt's stack to where the program expects it.
 * Returns how far that is, or 0 if it stays. */
UNSANITIZED __attribute__((used)) intptr_t signal_stack_move_frame(int number, uintptr_t frame,
                                                                   ucontext_t *context) {
    (void)number;
    if (!is_from_kernel(frame, context) || LOAD(handlers_stay) || !own_top)
        return 0;
#ifdef __x86_64__
    uintptr_t interrupted = (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
#else
    uintptr_t interrupted = context->uc_mcontext.sp;
#endif
    uintptr_t end = (uintptr_t)own_top;
    stack_t takts = {.ss_sp = own_top - SIZE, .ss_size = SIZE};
    if (!holds(&takts, frame) || holds(&takts, interrupted))
        return 0;
    uintptr_t top = programs.ss_size && !holds(&programs, interrupted)
                        ? (uintptr_t)programs.ss_sp + programs.ss_size
                        : interrupted - RED_ZONE;
    intptr_t distance = (intptr_t)(top / FRAME_UNIT * FRAME_UNIT - end);
    if (programs.ss_size && !holds(&programs, frame + (uintptr_t)distance))
        return 0;
    correct(context, distance);
    for (uintptr_t at = frame; at < end; at += sizeof(uint64_t))
        *(volatile uint64_t *)(at + (uintptr_t)distance) = *(uint64_t *)at;
    return distance;
}

/* Every signal has been blocked so far, or the next one's handler would run on takt's stack. This
 * sets the mask that the program asked for, and returns its handler. */
UNSANITIZED __attribute__((used)) sighandler_t signal_stack_unblock(int number, uintptr_t frame,
                                                                    const ucontext_t *context) {
    const struct diverted *diverted = &handlers[number];
    sighandler_t handler = ACQUIRE(diverted->handler);
    if (is_from_kernel(frame, context)) {
        uint64_t mask = *(const uint64_t *)&context->uc_sigmask | LOAD(diverted->mask) |
                        (LOAD(diverted->defers) ? SIGNAL_BIT(number) : 0);
        long arguments[6] = {SIG_SETMASK, (long)&mask, 0, sizeof mask};
        if (sandbox_allows(SYS_rt_sigprocmask, arguments))
            raw_syscall(SYS_rt_sigprocmask, arguments);
    }
    return handler;
}

/* Shifts the stack pointer and the handler's arguments along with the frame, and jumps to the
 * handler. Nothing is then left on takt's stack, so the handler may return or jump as it likes. */
#ifdef __x86_64__
#define ENTRY "endbr64\n"
#define CALL(function)                                                                             \
    "sub $24, %rsp\n"                                                                              \
    ".cfi_adjust_cfa_offset 24\n"                                                                  \
    "mov %rdi, (%rsp)\n"                                                                           \
    "mov %rsi, 8(%rsp)\n"                                                                          \
    "mov %rdx, 16(%rsp)\n"                                                                         \
    "lea 24(%rsp), %rsi\n"                                                                         \
    "call " #function "\n"                                                                         \
    "mov %rax, %r11\n"                                                                             \
    "mov (%rsp), %rdi\n"                                                                           \
    "mov 8(%rsp), %rsi\n"                                                                          \
    "mov 16(%rsp), %rdx\n"                                                                         \
    "add $24, %rsp\n"                                                                              \
    ".cfi_adjust_cfa_offset -24\n"
#define SHIFT "add %r11, %rsi\nadd %r11, %rdx\nadd %r11, %rsp\n"
#define JUMP "xor %eax, %eax\njmp *%r11\n"
#else
#define ENTRY "hint 34\n" /* bti c */
#define CALL(function)                                                                             \
    "stp x0, x1, [sp, -32]!\n"                                                                     \
    ".cfi_adjust_cfa_offset 32\n"                                                                  \
    "stp x2, x30, [sp, 16]\n"                                                                      \
    ".cfi_offset 30, -8\n"                                                                         \
    "add x1, sp, 32\n"                                                                             \
    "bl " #function "\n"                                                                           \
    "mov x16, x0\n"                                                                                \
    "ldp x2, x30, [sp, 16]\n"                                                                      \
    ".cfi_restore 30\n"                                                                            \
    "ldp x0, x1, [sp], 32\n"                                                                       \
    ".cfi_adjust_cfa_offset -32\n"
#define SHIFT "add x1, x1, x16\nadd x2, x2, x16\nadd x29, x29, x16\nadd sp, sp, x16\n"
#define JUMP "br x16\n"
#endif
#define BODY                                                                                       \
    ENTRY CALL(signal_stack_move_frame)                                                            \
    SHIFT CALL(signal_stack_unblock)                                                               \
    JUMP

__asm__(".pushsection .text\n"
        ".globl signal_stack_diversion\n"
        ".hidden signal_stack_diversion\n"
        ".type signal_stack_diversion, %function\n"
        ".p2align 4\n"
        "signal_stack_diversion:\n"
        ".cfi_startproc\n" BODY ".cfi_endproc\n"
        ".size signal_stack_diversion, . - signal_stack_diversion\n"
        ".popsection");

UNSANITIZED bool signal_stack_is_diversion(sighandler_t handler) {
    return handler == signal_stack_diversion;
}

UNSANITIZED struct diverted signal_stack_diverted(int number) {
    const struct diverted *diverted = &handlers[(unsigned)number < _NSIG ? number : 0];
    return (struct diverted){ACQUIRE(diverted->handler), LOAD(diverted->mask),
                             LOAD(diverted->defers)};
}

UNSANITIZED void signal_stack_divert(int number, struct sigaction *action) {
    if (!(action->sa_flags & SA_ONSTACK) || (unsigned)number >= _NSIG ||
        action->sa_handler == SIG_DFL || action->sa_handler == SIG_IGN ||
        signal_stack_is_diversion(action->sa_handler))
        return;
    uint64_t *mask = (uint64_t *)&action->sa_mask;
    int like_go = SA_SIGINFO | SA_RESTART;
    if (number == SIGURG && (action->sa_flags & like_go) == like_go &&
        *mask & SIGNAL_BIT(_NSIG - 1))
        STORE(handlers_stay, true);
    STORE(handlers[number].mask, *mask);
    STORE(handlers[number].defers, !(action->sa_flags & SA_NODEFER));
    PUBLISH(handlers[number].handler, action->sa_handler);
    action->sa_handler = signal_stack_diversion;
    *mask = UINT64_MAX;
#ifdef __aarch64__ /* There the kernel passes the context only if it is asked to. */
    action->sa_flags |= SA_SIGINFO;
#endif
}
