#include "unwind/memory.h"

#include "base/system.h"

#include <unistd.h>

enum {
    PAGE = 4096
};

UNSANITIZED bool view_read(struct memory_view *view, uint64_t address, void *to, size_t size) {
    if (address < PAGE || address >> 48)
        return false;
    if (view->target->pid)
        return pread(view->target->memory_fd, to, size, (off_t)address) == (ssize_t)size;
    for (uint64_t page = address / PAGE; page * PAGE < address + size; page++) {
        uint64_t *known = &view->readable[page % COUNT_OF(view->readable)];
        if (*known != page && !memory_is_readable(page * PAGE))
            return false;
        *known = page;
    }
    /* A sanitizer's memcpy would take memory that the program has freed for a fault. */
    size_t at = 0;
    for (; (address | (uintptr_t)to) % 8 == 0 && at + 8 <= size; at += 8)
        *(uint64_t *)((char *)to + at) = *(const volatile uint64_t *)(address + at);
    for (; at < size; at++)
        ((char *)to)[at] = *(const volatile char *)(address + at);
    return true;
}

uint64_t view_word(struct memory_view *view, uint64_t address) {
    uint64_t word;
    return view_read(view, address, &word, sizeof word) ? word : 0;
}
