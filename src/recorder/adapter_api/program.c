#include "recorder/adapter_api/program.h"

#include "base/elf/elf.h"
#include "base/os/launcher.h"

#include <dlfcn.h>
#include <string.h>
#include <takt/control.h>

enum {
    MOST_SEARCHED = 64 << 20
};

static const Elf64_Shdr *section_at(const struct elf *elf, size_t index) {
    const Elf64_Ehdr *header = elf_part(elf, 0, 1, sizeof *header);
    return header && index < header->e_shnum
               ? elf_part(elf, header->e_shoff + index * sizeof(Elf64_Shdr), 1, sizeof(Elf64_Shdr))
               : NULL;
}

static bool is_named(const struct elf *elf, const Elf64_Shdr *names, size_t offset,
                     const char *name) {
    const char *text = names ? elf_part(elf, names->sh_offset + offset, strlen(name) + 1, 1) : NULL;
    return text && memcmp(text, name, strlen(name) + 1) == 0;
}

static const Elf64_Shdr *section_named(const struct elf *elf, const char *name) {
    const Elf64_Ehdr *header = elf_part(elf, 0, 1, sizeof *header);
    const Elf64_Shdr *section;
    for (size_t i = 0; (section = section_at(elf, i)); i++)
        if (is_named(elf, section_at(elf, header->e_shstrndx), section->sh_name, name))
            break;
    return section;
}

static bool has_function(const struct elf *elf, const char *name) {
    const Elf64_Shdr *table = section_named(elf, ".symtab");
    size_t count = table ? table->sh_size / sizeof(Elf64_Sym) : 0;
    const Elf64_Sym *symbols = table ? elf_part(elf, table->sh_offset, count, sizeof *symbols) : 0;
    const Elf64_Shdr *names = table ? section_at(elf, table->sh_link) : NULL;
    for (size_t i = 0; symbols && i < count; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
            is_named(elf, names, symbols[i].st_name, name))
            return true;
    return false;
}

/* A stripped program still has the error messages of MPICH or of Open MPI. */
static bool has_mpi(const struct elf *elf, const char *name) {
    static const char *const marks[] = {"**mpi_init_thread", "ompi_mpi_init: "};
    if (section_named(elf, ".symtab"))
        return has_function(elf, name) || has_function(elf, "PMPI_Init_thread");
    const Elf64_Shdr *constants = section_named(elf, ".rodata");
    size_t size = constants ? MIN(constants->sh_size, MOST_SEARCHED) : 0;
    const char *bytes = constants ? elf_part(elf, constants->sh_offset, size, 1) : NULL;
    for (size_t i = 0; bytes && i < COUNT_OF(marks); i++)
        if (memmem(bytes, size, marks[i], strlen(marks[i])))
            return true;
    return false;
}

static bool ask_file(bool (*question)(const struct elf *elf, const char *name), const char *name) {
    struct elf elf = elf_of_path("/proc/self/exe");
    bool answer = elf.bytes && question(&elf, name);
    elf_close(&elf);
    return answer;
}

bool takt_adapter_program_defines(const char *name) {
    return ask_file(has_function, name);
}

/* An MPI program that no launcher started is known by hwloc, which both MPIs use. */
bool takt_adapter_program_has_mpi(void) {
    if (!takt_is_enabled())
        return false;
    bool may_have = launcher_ranking().rank >= 0 || dlsym(RTLD_DEFAULT, "hwloc_topology_init");
    dlerror();
    return may_have && ask_file(has_mpi, "PMPI_Init");
}
