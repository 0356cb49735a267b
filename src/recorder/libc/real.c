#include "recorder/libc/real.h"

#include "recorder/libc/wrap.h"

#include <unistd.h>

/* A sanitizer calls sigaction as it starts, before it can run any code that it has touched. */
UNSANITIZED static void find_real(void);

#define WRAPPED(X) X(sigaction) X(pthread_create) X(thrd_create) X(pthread_cancel)
DEFINE_REAL(WRAPPED)

static bool in_place;
static bool reached;

void real_set_up(void) {
    find_real();
    in_place = dlsym(RTLD_DEFAULT, "pthread_create") == (void *)pthread_create;
    reached = in_place || dlsym(RTLD_DEFAULT, "execle") == (void *)execle; /* Few others wrap it. */
}

bool wrappers_in_place(void) {
    return in_place;
}

bool wrappers_are_reached(void) {
    return reached;
}

int real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                        void *(*function)(void *), void *data) {
    return REAL(pthread_create)(thread, attributes, function, data);
}

int real_thrd_create(thrd_t *thread, thrd_start_t function, void *data) {
    return REAL(thrd_create)(thread, function, data);
}

int real_pthread_cancel(pthread_t thread) {
    return REAL(pthread_cancel)(thread);
}

UNSANITIZED int real_sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    return REAL(sigaction)(number, action, old);
}
