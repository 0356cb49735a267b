/* A preloaded tool that stands before glibc's malloc, and passes every call on. */
#include <stddef.h>

void *__libc_malloc(size_t size);

void *malloc(size_t size) {
    return __libc_malloc(size);
}
