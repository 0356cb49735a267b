/* The program's seccomp filters, which kill it for a system call of takt's as for one of its own.
 */
#pragma once

#include <linux/filter.h>
#include <stdbool.h>
#include <stddef.h>

/* Whether a filter would let this call succeed, or with NULL, whether all that were added would. */
bool sandbox_would_pass(const struct sock_fprog *filter, long number, const long arguments[6]);

/* Keeps a copy of a filter that is about to be installed. Returns NULL if it cannot. */
struct filter *sandbox_add(const struct sock_fprog *program);

/* Takes back a filter that the kernel has refused. */
void sandbox_withdraw(struct filter *filter);

/* A filter outlasts an exec, so the added ones are passed on as text in this variable. */
#define FILTERS_VARIABLE "TAKT_JOIN_FILTERS"

/* That text, in pages of `*size` bytes, or NULL. */
char *sandbox_describe(size_t *size);

/* Adds the filters of such a text, which may be NULL. */
void sandbox_inherit(const char *text);

/* Whether any filter has been added. */
bool sandbox_is_active(void);

/* Whether the filters that were added let this call through, or just make it fail. */
bool sandbox_allows(long number, const long arguments[6]);

/* How many have been added. */
long sandbox_filter_count(void);
