#include "recorder/hooks/signals.h"

#include "base/system.h"
#include "recorder/background/staging.h"
#include "recorder/libc/real.h"
#include "recorder/libc/wrap.h"
#include "recorder/sample/sampler.h"
#include "recorder/sample/signal_stack.h"

#include <errno.h>
#include <setjmp.h>

#ifndef SS_AUTODISARM
#define SS_AUTODISARM INT32_MIN
#endif

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */

void __longjmp_chk(sigjmp_buf place, int value);

UNSANITIZED static void find_real(void);

#define WRAPPED(X) X(signal) X(sigaltstack) X(__longjmp_chk)
DEFINE_REAL(WRAPPED)

void signal_wrappers_set_up(void) {
    find_real();
}

EXPORT UNSANITIZED int sigaction(int number, const struct sigaction *action,
                                 struct sigaction *old) {
    struct diverted before = signal_stack_diverted(number);
    struct sigaction diverted;
    if (action && (action->sa_flags & SA_ONSTACK) && sampler_may_have_stacks()) {
        diverted = *action;
        signal_stack_divert(number, &diverted);
        action = &diverted;
    }
    int result = number == SIGTERM && staging_handles_sigterm()
                     ? staging_sigaction(action, old)
                     : real_sigaction(number, action, old);
    if (result == 0 && old && signal_stack_is_diversion(old->sa_handler)) {
        old->sa_handler = before.handler;
        *(uint64_t *)&old->sa_mask = before.mask & ~(SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP));
    }
    return result;
}

EXPORT sighandler_t signal(int number, sighandler_t handler) {
    if (number != SIGTERM || handler != SIG_DFL || !staging_handles_sigterm()) {
        sighandler_t old = REAL(signal)(number, handler);
        return signal_stack_is_diversion(old) ? signal_stack_diverted(number).handler
                                              : staging_hide_handler(old);
    }
    struct sigaction old;
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    return sigaction(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

EXPORT UNSANITIZED int sigaltstack(const stack_t *stack, stack_t *old) {
    /* Only the kernel can arm such a stack again as a handler returns. */
    if (stack && (stack->ss_flags & SS_AUTODISARM) && signal_stack_is_installed())
        sampler_drop_thread();
    if (!signal_stack_is_installed())
        return REAL(sigaltstack)(stack, old);
    int error = signal_stack_exchange(stack, old);
    if (error)
        errno = -error;
    return error ? -1 : 0;
}

/* This is longjmp under _FORTIFY_SOURCE. It aborts on a jump to a lower address, unless the kernel
 * says that it leaves a signal stack. */
EXPORT UNSANITIZED void __longjmp_chk(sigjmp_buf place, int value) {
    extern void unchecked_longjmp(sigjmp_buf, int) __asm__("siglongjmp");
    (signal_stack_is_on_programs() ? unchecked_longjmp : REAL(__longjmp_chk))(place, value);
    __builtin_unreachable();
}

/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
