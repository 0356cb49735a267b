#include "support.h"

#include "base/system.h"

#include <unistd.h>

/* The linker puts these in place of takt's own. AddressSanitizer sees a read past the end of a
 * block, and not one past the end of a mapping. */
__typeof__(pages_map) __wrap_pages_map;
__typeof__(pages_get) __wrap_pages_get;
__typeof__(pages_put) __wrap_pages_put;

void *__wrap_pages_map(size_t size, int protection, int flags, int fd, uint64_t offset) {
    (void)protection, (void)flags;
    void *bytes = malloc(size);
    EXPECT(bytes && pread(fd, bytes, size, (off_t)offset) == (ssize_t)size);
    return bytes;
}

void *__wrap_pages_get(size_t size) {
    return calloc(1, size);
}

void __wrap_pages_put(void *pages, size_t size) {
    (void)size;
    free(pages);
}
