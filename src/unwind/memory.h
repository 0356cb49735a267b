/* Reads the memory of the process whose stacks are walked. It never faults. */
#pragma once

#include "unwind/target.h"

/* It lasts for one walk, since a page that was readable need not stay so. */
struct memory_view {
    const struct target *target;
    uint64_t readable[32]; /* Numbers of pages, each at its remainder. */
};

bool view_read(struct memory_view *view, uint64_t address, void *to, size_t size);

/* 0 if it cannot be read. */
uint64_t view_word(struct memory_view *view, uint64_t address);
