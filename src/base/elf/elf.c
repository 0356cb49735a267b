#include "base/elf/elf.h"

#include "base/compiler.h"
#include "base/os/private_fds.h"
#include "base/os/proc.h"
#include "base/system.h"
#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct scan {
    bool (*visit)(const struct mapping *mapping, void *data);
    void *data;
    int32_t pid;
    bool takes_all;
    bool any;
};

static bool visit_line(char *line, void *data) {
    struct scan *scan = data;
    struct mapping mapping;
    mapping.low = strtoull(line, &line, 16);
    mapping.high = strtoull(line + 1, &line, 16);
    if (strnlen(line, 6) < 6 || (line[3] != 'x' && !scan->takes_all))
        return false;
    mapping.offset = strtoull(line + 5, &line, 16);
    if (!(line = strchr(line + 1, ' ')))
        return false;
    mapping.inode = strtoull(line, &line, 10);
    mapping.path = line + strspn(line, " ");
    scan->any = true;
    mapping.pid = scan->pid;
    return scan->visit(&mapping, scan->data);
}

static bool scan_mappings(struct scan scan) {
    char path[PROC_PATH_SIZE];
    if (scan.pid)
        return scan_file(proc_path(path, scan.pid, "/maps"), '\n', visit_line, &scan);
    /* Emulators translate only the first file, and it is empty once the first thread has left. */
    return scan_file("/proc/self/maps", '\n', visit_line, &scan) ||
           (!scan.any && scan_file("/proc/thread-self/maps", '\n', visit_line, &scan));
}

bool mappings_scan_of(int32_t pid, bool (*visit)(const struct mapping *mapping, void *data),
                      void *data) {
    return scan_mappings((struct scan){visit, data, .pid = pid});
}

bool mappings_scan_all(int32_t pid, bool (*visit)(const struct mapping *mapping, void *data),
                       void *data) {
    return scan_mappings((struct scan){visit, data, pid, .takes_all = true});
}

bool mappings_scan(bool (*visit)(const struct mapping *mapping, void *data), void *data) {
    return mappings_scan_of(0, visit, data);
}

static bool is_same(const struct mapping *mapping, void *data) {
    const struct mapping *known = data;
    return mapping->low == known->low && mapping->inode == known->inode;
}

bool mapping_exists(const struct mapping *mapping) {
    return mappings_scan(is_same, (void *)mapping);
}

bool build_same(const struct build *a, const struct build *b) {
    if (a->id_size || b->id_size)
        return a->id_size == b->id_size && memcmp(a->id, b->id, sizeof a->id) == 0;
    return a->size && a->size == b->size && a->modified_ns == b->modified_ns;
}

const void *elf_part(const struct elf *elf, uint64_t offset, uint64_t count, size_t size) {
    bool fits = elf->bytes && offset <= elf->size && count <= (elf->size - offset) / size;
    return fits && offset % MIN(size & -size, 8) == 0 ? elf->bytes + offset : NULL;
}

const Elf64_Phdr *elf_next_segment(const struct elf *elf, uint32_t type, const Elf64_Phdr *after) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)elf->bytes;
    const Elf64_Phdr *all =
        header ? elf_part(elf, header->e_phoff, header->e_phnum, sizeof *all) : NULL;
    for (const Elf64_Phdr *at = after ? after + 1 : all; all && at < all + header->e_phnum; at++)
        if (at->p_type == type)
            return at;
    return NULL;
}

const Elf64_Phdr *elf_segment(const struct elf *elf, uint32_t type) {
    return elf_next_segment(elf, type, NULL);
}

uint64_t elf_offset_of(const struct elf *elf, uint64_t address) {
    for (const Elf64_Phdr *load = NULL; (load = elf_next_segment(elf, PT_LOAD, load));)
        if (address - load->p_vaddr < load->p_filesz)
            return address - load->p_vaddr + load->p_offset;
    return 0;
}

static void read_build_id(struct elf *elf) {
    for (const Elf64_Phdr *notes = NULL; (notes = elf_next_segment(elf, PT_NOTE, notes));) {
        uint64_t unit = notes->p_align == 8 ? 8 : 4;
        const Elf64_Nhdr *note;
        for (uint64_t at = notes->p_offset; at - notes->p_offset < notes->p_filesz &&
                                            (note = elf_part(elf, at, 1, sizeof *note));) {
            uint64_t value_at = ROUND_UP(at + sizeof *note + note->n_namesz, unit);
            const char *value = elf_part(elf, value_at, note->n_descsz, 1);
            if (value && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
                memcmp(note + 1, "GNU", 4) == 0) {
                elf->build.id_size = MIN(note->n_descsz, sizeof elf->build.id);
                memcpy(elf->build.id, value, elf->build.id_size);
            }
            at = ROUND_UP(value_at + note->n_descsz, unit);
        }
    }
}

struct elf elf_of_pages(const char *bytes, size_t size) {
    struct elf elf = {bytes, size, {.size = size}};
    if (!bytes || size < sizeof(Elf64_Ehdr) || memcmp(bytes, ELFMAG, SELFMAG) != 0 ||
        bytes[EI_CLASS] != ELFCLASS64) {
        elf_close(&elf);
        return (struct elf){0};
    }
    read_build_id(&elf);
    return elf;
}

struct elf elf_of_fd(int fd) {
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || !status.st_size)
        return (struct elf){0};
    size_t size = (size_t)status.st_size;
    struct elf elf = elf_of_pages(pages_map(size, PROT_READ, MAP_PRIVATE, fd, 0), size);
    if (elf.bytes)
        elf.build.modified_ns = status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec;
    return elf;
}

struct elf_file {
    const char *path;
    struct elf elf;
};

static int map_path(void *data) {
    struct elf_file *file = data;
    int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd >= 0) {
        file->elf = elf_of_fd(fd);
        close(fd);
    }
    return 0;
}

struct elf elf_of_path(const char *path) {
    struct elf_file file = {.path = path};
    with_private_fds(map_path, &file);
    return file.elf;
}

void elf_close(const struct elf *elf) {
    if (elf->build.size)
        pages_put((void *)elf->bytes, elf->size);
}

struct elf elf_of_vdso(void) {
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return (struct elf){0};
    struct elf elf = {(const char *)header,
                      .size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)};
    read_build_id(&elf);
    return elf;
}

struct elf elf_of_mapping(const struct mapping *mapping) {
    if (mapping->pid ? strcmp(mapping->path, "[vdso]") == 0
                     : mapping->low == getauxval(AT_SYSINFO_EHDR))
        return elf_of_vdso();
    if (mapping->pid) { /* It may see other files than we do. */
        char path[PROC_PATH_SIZE + PATH_MAX];
        size_t used = strlen(proc_path(path, mapping->pid, "/root"));
        text_copy(path + used, PATH_MAX, mapping->path);
        struct elf elf = *mapping->path == '/' ? elf_of_path(path) : (struct elf){0};
        struct stat program;
        bool is_program = !elf.bytes && mapping->inode &&
                          stat(proc_path(path, mapping->pid, "/exe"), &program) == 0 &&
                          program.st_ino == mapping->inode;
        return is_program ? elf_of_path(path) : elf;
    }
    /* A file that has been replaced is listed as "PATH (deleted)", so its successor is never read
     * in its place. */
    struct elf elf = *mapping->path == '/' ? elf_of_path(mapping->path) : (struct elf){0};
    uintptr_t entry = getauxval(AT_ENTRY);
    if (!elf.bytes && entry >= mapping->low && entry < mapping->high)
        return elf_of_path("/proc/thread-self/exe");
    return elf;
}

uintptr_t elf_bias(const struct elf *elf, const struct mapping *mapping) {
    uint64_t end = mapping->offset + mapping->high - mapping->low;
    for (const Elf64_Phdr *load = NULL; (load = elf_next_segment(elf, PT_LOAD, load));)
        if ((load->p_flags & PF_X) && load->p_offset < end &&
            mapping->offset < load->p_offset + load->p_filesz)
            return mapping->low - mapping->offset - (load->p_vaddr - load->p_offset);
    return mapping->low - mapping->offset;
}

struct frame_index elf_frame_index(const struct elf *elf) {
    /* Version 1; then a 4-byte pointer, a 4-byte count, and 4-byte offsets from this header. Every
     * linker writes this form. */
    static const uint8_t usual[] = {1, 0x1b, 0x03, 0x3b};
    const Elf64_Phdr *segment = elf_segment(elf, PT_GNU_EH_FRAME);
    const uint32_t *header = segment ? elf_part(elf, segment->p_offset, 3, sizeof *header) : NULL;
    if (!header || memcmp(header, usual, sizeof usual) != 0)
        return (struct frame_index){0};
    for (const Elf64_Phdr *load = NULL; (load = elf_next_segment(elf, PT_LOAD, load));) {
        const uint8_t *start = elf_part(elf, load->p_offset, load->p_filesz, 1);
        if (start && segment->p_offset >= load->p_offset &&
            segment->p_offset + 12 + 8 * (uint64_t)header[2] <= load->p_offset + load->p_filesz)
            return (struct frame_index){start,
                                        start + load->p_filesz,
                                        (const uint8_t *)header,
                                        segment->p_vaddr,
                                        (const int32_t *)header + 3,
                                        .count = header[2]};
    }
    return (struct frame_index){0};
}

const uint8_t *frame_index_find(const struct frame_index *index, uint64_t address,
                                uint64_t *start) {
    int64_t wanted = (int64_t)(address - index->header_address);
    size_t low = 0;
    for (size_t high = index->count; low < high;) {
        size_t middle = (low + high) / 2;
        if (index->pairs[2 * middle] <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;
    *start = index->header_address + (uint64_t)index->pairs[2 * low - 2];
    int64_t offset = index->pairs[2 * low - 1];
    return offset >= index->start - index->header && offset < index->end - index->header
               ? index->header + offset
               : NULL;
}

const Elf64_Shdr *elf_section_at(const struct elf *elf, size_t index) {
    const Elf64_Ehdr *header = elf_part(elf, 0, 1, sizeof *header);
    return header && index < header->e_shnum
               ? elf_part(elf, header->e_shoff + index * sizeof(Elf64_Shdr), 1, sizeof(Elf64_Shdr))
               : NULL;
}

bool elf_has_name(const struct elf *elf, const Elf64_Shdr *names, size_t offset, const char *name) {
    const char *text = names ? elf_part(elf, names->sh_offset + offset, strlen(name) + 1, 1) : NULL;
    return text && memcmp(text, name, strlen(name) + 1) == 0;
}

const Elf64_Shdr *elf_section_named(const struct elf *elf, const char *name) {
    const Elf64_Ehdr *header = elf_part(elf, 0, 1, sizeof *header);
    const Elf64_Shdr *section;
    for (size_t i = 0; (section = elf_section_at(elf, i)); i++)
        if (elf_has_name(elf, elf_section_at(elf, header->e_shstrndx), section->sh_name, name))
            break;
    return section;
}
