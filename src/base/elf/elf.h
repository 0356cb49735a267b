/* ELF files, and where they are mapped. Nothing here allocates or takes a lock:
 * the kernel's list of mappings is used because the program may be holding the loader's. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mapping {
    uintptr_t low;
    uintptr_t high;
    uint64_t offset;
    uint64_t inode;
    const char *path; /* Valid only during the visit. */
    int32_t pid;      /* 0 for this process. */
};

/* Visits the executable mappings until `visit` returns true, and says whether it did. */
bool mappings_scan(bool (*visit)(const struct mapping *mapping, void *data), void *data);

/* The same for any process, or for this one if `pid` is 0. */
bool mappings_scan_of(int32_t pid, bool (*visit)(const struct mapping *mapping, void *data),
                      void *data);

/* The same for all of its mappings, executable or not. */
bool mappings_scan_all(int32_t pid, bool (*visit)(const struct mapping *mapping, void *data),
                       void *data);

/* Whether the same file is still mapped at the same place. */
bool mapping_exists(const struct mapping *mapping);

/* What tells one build of a file from another: its build id, or failing that its size and time.
 * Part of the profile format. */
struct build {
    uint8_t id[32];
    uint64_t id_size;
    uint64_t size;
    int64_t modified_ns;
};

bool build_same(const struct build *a, const struct build *b);

/* A whole file in memory. All zero if it could not be read, or is not 64-bit ELF. */
struct elf {
    const char *bytes;
    size_t size;
    struct build build;
};

/* Takes over memory from pages_get, and gives it back if it is no ELF file. */
struct elf elf_of_pages(const char *bytes, size_t size);

struct elf elf_of_fd(int fd);
struct elf elf_of_path(const char *path);
void elf_close(const struct elf *elf);

/* The file behind a mapping, even if it is the kernel's own or a program that has been replaced. */
struct elf elf_of_mapping(const struct mapping *mapping);
struct elf elf_of_vdso(void);

/* The address of `count` items at `offset`, or NULL if they do not lie inside the file. */
const void *elf_part(const struct elf *elf, uint64_t offset, uint64_t count, size_t size);

/* These two return NULL if there is no such section. */
const Elf64_Shdr *elf_section_at(const struct elf *elf, size_t index);
const Elf64_Shdr *elf_section_named(const struct elf *elf, const char *name);

/* Whether a table of names, which may be NULL, has this one at an offset. */
bool elf_has_name(const struct elf *elf, const Elf64_Shdr *names, size_t offset, const char *name);

/* The first segment of a type, or NULL. */
const Elf64_Phdr *elf_segment(const struct elf *elf, uint32_t type);
const Elf64_Phdr *elf_next_segment(const struct elf *elf, uint32_t type, const Elf64_Phdr *after);

/* Where the file has the bytes that are loaded at an address, or 0. */
uint64_t elf_offset_of(const struct elf *elf, uint64_t address);

/* An address in the mapping, less the same address as the file's symbols have it. */
uintptr_t elf_bias(const struct elf *elf, const struct mapping *mapping);

/* The segment that holds .eh_frame, and the sorted index of its functions. */
struct frame_index {
    const uint8_t *start;
    const uint8_t *end;
    const uint8_t *header; /* What the index's offsets count from. */
    uint64_t header_address;
    const int32_t *pairs; /* A function's start, and its description. */
    uint32_t count;
    bool is_debug; /* It is of .debug_frame, which differs a little. */
};

struct frame_index elf_frame_index(const struct elf *elf);

/* The description of the last function to start at or before `address`, or NULL. */
const uint8_t *frame_index_find(const struct frame_index *index, uint64_t address, uint64_t *start);
