#include "unwind/code_file.h"

#include "base/hash.h"
#include "base/os/proc.h"
#include "base/system.h"
#include "base/text.h"
#include "unwind/memory.h"

#define DELETED " (deleted)"

enum {
    LARGEST_COPY = 256 << 20
};

struct neighbours {
    const struct mapping *mapping;
    struct code_file *file;
    uintptr_t base; /* Where the last file before it begins, or 0. */
    uint64_t inode;
};

static bool note_file(const struct mapping *other, void *data) {
    struct neighbours *found = data;
    if (other->low <= found->mapping->low && *other->path == '/' && !other->offset) {
        found->base = other->low;
        found->inode = other->inode;
        text_copy(found->file->path, PATH_MAX, other->path);
    }
    return other->low >= found->mapping->low;
}

/* A JIT that writes a jitdump file maps it, so that profilers notice. */
static bool note_jitdump(const struct mapping *other, void *path) {
    bool is_one = patterns_match("jit-*.dump", basename(other->path));
    if (is_one)
        text_copy(path, PATH_MAX, other->path);
    return is_one;
}

/* Puts the loaded segments back where the file had them, but for most of the code. */
static struct elf copy_of_loaded(const struct target *target, uintptr_t base) {
    struct memory_view view = {.target = target};
    Elf64_Ehdr header;
    Elf64_Phdr segments[32];
    if (!view_read(&view, base, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > COUNT_OF(segments) ||
        !view_read(&view, base + header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return (struct elf){0};
    uint64_t size = 0;
    uint64_t bias = 0;
    for (const Elf64_Phdr *load = segments + header.e_phnum; load-- > segments;) {
        if (load->p_type == PT_LOAD && (load->p_offset | load->p_filesz) < LARGEST_COPY) {
            size = MAX(size, load->p_offset + load->p_filesz);
            bias = base - (load->p_vaddr - load->p_offset);
        }
    }
    char *bytes = size >= sizeof header ? pages_get(size) : NULL;
    for (const Elf64_Phdr *load = segments; bytes && load < segments + header.e_phnum; load++) {
        bool is_only_code = load->p_flags & PF_X && load->p_offset &&
                            load + 1 < segments + header.e_phnum && !(load[1].p_flags & PF_W);
        if (load->p_type == PT_LOAD && (load->p_offset | load->p_filesz) < LARGEST_COPY &&
            !is_only_code)
            view_read(&view, bias + load->p_vaddr, bytes + load->p_offset, load->p_filesz);
    }
    return bytes ? elf_of_pages(bytes, size) : (struct elf){0};
}

/* Whether the mapping lies in the code of a file that begins at `base`, which gives its bias. */
static bool is_code_of(struct code_file *file, uintptr_t base, const struct mapping *mapping) {
    const Elf64_Phdr *load = elf_segment(&file->elf, PT_LOAD);
    file->bias = load ? base - (load->p_vaddr - load->p_offset) : 0;
    for (; load; load = elf_next_segment(&file->elf, PT_LOAD, load))
        if (load->p_flags & PF_X && mapping->low - file->bias < load->p_vaddr + load->p_memsz &&
            mapping->high - file->bias > load->p_vaddr)
            return true;
    return false;
}

/* Its addresses mean something only in this one process, which the build stands for. */
static void open_generated(const struct target *target, struct code_file *file) {
    const struct process_header *header = target->store->header;
    const struct identity *identity = &header->identity;
    uint64_t key =
        hash_word(hash_word(identity->boot ^ (uint32_t)identity->pid) ^ identity->started);
    file->elf = (struct elf){0};
    file->bias = 0;
    file->kind = MODULE_GENERATED;
    file->is_gone = false;
    file->build = (struct build){.id_size = sizeof key};
    memcpy(file->build.id, &key, sizeof key);
    *file->path = 0;
    mappings_scan_of(target->pid, note_jitdump, file->path);
}

/* Tools for huge pages put an anonymous copy of a file's code in its place. */
void code_file_open(const struct target *target, const struct mapping *mapping,
                    struct code_file *file) {
    file->elf = elf_of_mapping(mapping);
    file->bias = elf_bias(&file->elf, mapping);
    file->kind = MODULE_FILE;
    file->build = file->elf.build;
    file->is_gone = patterns_match("*" DELETED, mapping->path);
    text_copy(file->path, PATH_MAX, mapping->path);
    if (file->elf.bytes || (*mapping->path == '[' && strncmp(mapping->path, "[anon", 5) != 0))
        return;
    struct neighbours before = {mapping, .file = file};
    mappings_scan_all(target->pid, note_file, &before);
    if (before.base) {
        struct mapping whole = {before.base, before.base, .path = file->path, target->pid};
        file->elf = elf_of_mapping(&whole);
        file->is_gone = !file->elf.bytes;
        if (file->is_gone)
            file->elf = copy_of_loaded(target, before.base);
        file->build = file->elf.build;
    }
    if (before.base && is_code_of(file, before.base, mapping))
        return;
    elf_close(&file->elf);
    open_generated(target, file);
}
