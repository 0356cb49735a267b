/* The calls of libc that the sampler must hear of: new threads, and claims on its signal. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

void wrappers_set_up(void);

/* False if the library was loaded too late to stand before libc. */
bool wrappers_in_place(void);

int real_sigaction(int number, const struct sigaction *action, struct sigaction *old);
int real_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                        void *(*function)(void *), void *data);
