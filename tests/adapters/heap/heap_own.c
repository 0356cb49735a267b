/* An allocator with no malloc_usable_size, as a library or inside a program. */
#include <stddef.h>
#include <string.h>

static _Alignas(16) char room[16 << 20];
static size_t used;

void *malloc(size_t size) {
    size = (size + 31) & ~(size_t)15;
    size_t at = __atomic_fetch_add(&used, size, __ATOMIC_RELAXED);
    return size < sizeof room / 2 && at < sizeof room / 2 ? room + at : NULL;
}

void *calloc(size_t count, size_t size) {
    return malloc(count * size);
}

void *realloc(void *block, size_t size) {
    void *moved = malloc(size);
    return block && moved ? memmove(moved, block, size) : moved;
}

void free(void *block) {
    (void)block;
}

int main(void) {
    return !malloc(1);
}
