#include "store/write/description.h"

#include "base/elf/elf.h"
#include "base/os/proc.h"

#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum {
    MOST_COMPILERS = 8
};

struct description_record *description_add(struct store *store, struct chunk_list *chunks,
                                           enum description_kind kind, const struct label *label) {
    struct description_record *record =
        store_reserve(store, chunks, (enum record_type)RECORD_DESCRIPTION, sizeof *record);
    if (record) {
        record->kind = kind;
        record->label = *label;
        chunks_publish(chunks);
    }
    return record;
}

static void add_text(struct store *store, struct chunk_list *chunks, enum description_kind kind,
                     const char *text, size_t length) {
    struct label label;
    if (label_make(&label, "-", 1, text, length) && *label.value) {
        *label.key = 0;
        description_add(store, chunks, kind, &label);
    }
}

void description_add_labels(struct store *store, struct chunk_list *chunks, const char *list) {
    for (struct label label; list && (list = label_next(list, &label));)
        description_add(store, chunks, DESCRIBES_OPTION_LABEL, &label);
}

/* Some kernels sleep for 10 ms when /proc/cpuinfo is opened. */
void description_add_cpu(struct store *store, struct chunk_list *chunks) {
#ifdef __x86_64__
    static unsigned model[13];
    for (size_t part = 0; part < 3 && !model[4 * part]; part++) {
        unsigned *words = model + 4 * part;
        __cpuid(0x80000002 + (unsigned)part, words[0], words[1], words[2], words[3]);
    }
#else
    char model[64] = "MIDR ";
    char *number = strchr(model, 0);
    read_text_file("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1", number, 32);
    if (!*number)
        return;
#endif
    add_text(store, chunks, DESCRIBES_CPU, (const char *)model, strlen((const char *)model));
}

void description_add_compilers(struct store *store, struct chunk_list *chunks,
                               const char *program) {
    struct elf elf = elf_of_path(program);
    const Elf64_Shdr *section = elf.bytes ? elf_section_named(&elf, ".comment") : NULL;
    const char *texts = section ? elf_part(&elf, section->sh_offset, section->sh_size, 1) : NULL;
    for (size_t at = 0, count = 0; texts && at < section->sh_size && count < MOST_COMPILERS;
         count++) {
        size_t length = strnlen(texts + at, section->sh_size - at);
        add_text(store, chunks, DESCRIBES_COMPILER, texts + at, length);
        at += length + 1;
    }
    elf_close(&elf);
}
