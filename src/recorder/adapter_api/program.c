#include "recorder/adapter_api/program.h"

#include "base/elf/elf.h"
#include "base/os/launcher.h"

#include <dlfcn.h>
#include <string.h>
#include <takt/control.h>

enum {
    MOST_SEARCHED = 64 << 20
};

static bool has_function(const struct elf *elf, const char *name) {
    const Elf64_Shdr *table = elf_section_named(elf, ".symtab");
    size_t count = table ? table->sh_size / sizeof(Elf64_Sym) : 0;
    const Elf64_Sym *symbols = table ? elf_part(elf, table->sh_offset, count, sizeof *symbols) : 0;
    const Elf64_Shdr *names = table ? elf_section_at(elf, table->sh_link) : NULL;
    for (size_t i = 0; symbols && i < count; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC &&
            elf_has_name(elf, names, symbols[i].st_name, name))
            return true;
    return false;
}

/* A stripped program still has the error messages of MPICH or of Open MPI. */
static bool has_mpi(const struct elf *elf, const char *name) {
    static const char *const marks[] = {"**mpi_init_thread", "ompi_mpi_init: "};
    if (elf_section_named(elf, ".symtab"))
        return has_function(elf, name) || has_function(elf, "PMPI_Init_thread");
    const Elf64_Shdr *constants = elf_section_named(elf, ".rodata");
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
