/* libc's own functions behind the wrappers, for the library's use. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <threads.h>

/* Finds them ahead of time, as a signal handler may not call the loader. */
void real_set_up(void);

/* Whether the program's pthread_create is ours. It is not if the library was loaded too late to
 * stand before libc, or if a sanitizer stands before it. */
bool wrappers_in_place(void);

/* Whether the library stands before libc, and so hears of those calls one way or another. */
bool wrappers_are_reached(void);

int real_sigaction(int number, const struct sigaction *action, struct sigaction *old);
int real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                        void *(*function)(void *), void *data);
int real_thrd_create(thrd_t *thread, thrd_start_t function, void *data);
int real_pthread_cancel(pthread_t thread);
