#include "mpi/front/entry.h"

#include <stdint.h>

#if defined(__x86_64__)
/* r10 and r11 carry no arguments. */
#define JUMP                                                                                       \
    "endbr64\n"                                                                                    \
    "mov 2f(%rip), %r11\n"                                                                         \
    "test %r11, %r11\n"                                                                            \
    "jz 1f\n"                                                                                      \
    "jmp *%r11\n"                                                                                  \
    "1: lea 2f(%rip), %r11\n"                                                                      \
    "lea 0b(%rip), %r10\n"                                                                         \
    "jmp resolve\n"
#define RESOLVE                                                                                    \
    ".irp r, rax, rdi, rsi, rdx, rcx, r8, r9\n"                                                    \
    "push %\\r\n"                                                                                  \
    ".cfi_adjust_cfa_offset 8\n"                                                                   \
    ".endr\n"                                                                                      \
    "sub $128, %rsp\n"                                                                             \
    ".cfi_adjust_cfa_offset 128\n"                                                                 \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"                                                             \
    "movups %xmm\\n, 16 * \\n(%rsp)\n"                                                             \
    ".endr\n"                                                                                      \
    "mov %r10, %rdi\n"                                                                             \
    "mov %r11, %rsi\n"                                                                             \
    "mov 184(%rsp), %rdx\n"                                                                        \
    "call entry_resolve\n"                                                                         \
    "mov %rax, %r11\n"                                                                             \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"                                                             \
    "movups 16 * \\n(%rsp), %xmm\\n\n"                                                             \
    ".endr\n"                                                                                      \
    "add $128, %rsp\n"                                                                             \
    ".cfi_adjust_cfa_offset -128\n"                                                                \
    ".irp r, r9, r8, rcx, rdx, rsi, rdi, rax\n"                                                    \
    "pop %\\r\n"                                                                                   \
    ".cfi_adjust_cfa_offset -8\n"                                                                  \
    ".endr\n"                                                                                      \
    "jmp *%r11\n"
#elif defined(__aarch64__)
/* Nor do x16 and x17. The hint is a landing pad for indirect calls. */
#define JUMP                                                                                       \
    "hint 34\n"                                                                                    \
    "adrp x17, 2f\n"                                                                               \
    "add x17, x17, :lo12:2f\n"                                                                     \
    "ldar x16, [x17]\n"                                                                            \
    "cbz x16, 1f\n"                                                                                \
    "br x16\n"                                                                                     \
    "1: adr x16, 0b\n"                                                                             \
    "b resolve\n"
#define RESOLVE                                                                                    \
    "stp x29, x30, [sp, -224]!\n"                                                                  \
    ".cfi_def_cfa_offset 224\n"                                                                    \
    ".cfi_offset 29, -224\n"                                                                       \
    ".cfi_offset 30, -216\n"                                                                       \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"                                                             \
    "str x\\n, [sp, 16 + 8 * \\n]\n"                                                               \
    "str q\\n, [sp, 96 + 16 * \\n]\n"                                                              \
    ".endr\n"                                                                                      \
    "str x8, [sp, 80]\n"                                                                           \
    "mov x0, x16\n"                                                                                \
    "mov x1, x17\n"                                                                                \
    "mov x2, x30\n"                                                                                \
    "bl entry_resolve\n"                                                                           \
    "mov x16, x0\n"                                                                                \
    "ldr x8, [sp, 80]\n"                                                                           \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"                                                             \
    "ldr x\\n, [sp, 16 + 8 * \\n]\n"                                                               \
    "ldr q\\n, [sp, 96 + 16 * \\n]\n"                                                              \
    ".endr\n"                                                                                      \
    "ldp x29, x30, [sp], 224\n"                                                                    \
    ".cfi_def_cfa_offset 0\n"                                                                      \
    ".cfi_restore 29\n"                                                                            \
    ".cfi_restore 30\n"                                                                            \
    "br x16\n"
#endif

/* The pointers start as zeros, so a process without MPI has nothing to relocate. */
__asm__(".macro entry name\n"
        ".globl \\name\n"
        ".type \\name, %function\n"
        ".balign 8\n"
        "\\name:\n"
        "0:\n" JUMP ".size \\name, . - \\name\n"
        ".pushsection .bss\n"
        ".balign 8\n"
        "2: .zero 8\n"
        ".popsection\n"
        ".endm\n"
        ".pushsection .text\n"
        ".balign 8\n"
        ".globl entries_start, entries_end\n"
        ".hidden entries_start, entries_end\n"
        "entries_start:\n"
        ".cfi_startproc\n"
#include "entries.h"
        "entries_end:\n"
        "resolve:\n" RESOLVE ".cfi_endproc\n"
        ".popsection\n");

extern const char entries_start[];
extern const char entries_end[];

bool is_entry(const void *address) {
    return (uintptr_t)address >= (uintptr_t)entries_start &&
           (uintptr_t)address < (uintptr_t)entries_end;
}
