#include "store/span.h"

#include "base/compiler.h"

/* Reading beside a writer is the design: aligned words are never torn, and each record is whole
 * before its chunk's `used` covers it. */
__attribute__((no_sanitize("thread"))) NOINLINE void reader_copy(void *to, const void *from,
                                                                 size_t size) {
    typedef uint64_t __attribute__((may_alias)) word;
    for (size_t i = 0; i < size / sizeof(word); i++)
        ((word *)to)[i] = ((const volatile word *)from)[i];
    __asm__ volatile("" ::: "memory");
#ifdef __aarch64__
    __asm__ volatile("dmb ishld" ::: "memory");
#endif
}
