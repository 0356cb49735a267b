/* For standing in for a function of the loader, which goes by its return address. x86-64 only. */
#pragma once

/* Assembly for an exported function of two arguments. It gives them and its return address to
 * NAME_route, and jumps to the function that this returns. */
#define JUMP_BY_ROUTE(name)                                                                        \
    ".pushsection .text\n"                                                                         \
    ".globl " #name "\n"                                                                           \
    ".type " #name ", @function\n" #name ":\n"                                                     \
    ".cfi_startproc\n"                                                                             \
    "endbr64\n"                                                                                    \
    "mov (%rsp), %rdx\n"                                                                           \
    ".irp r, rdi, rsi, rdx\n"                                                                      \
    "push %\\r\n"                                                                                  \
    ".cfi_adjust_cfa_offset 8\n"                                                                   \
    ".endr\n"                                                                                      \
    "call " #name "_route\n"                                                                       \
    ".irp r, rdx, rsi, rdi\n"                                                                      \
    "pop %\\r\n"                                                                                   \
    ".cfi_adjust_cfa_offset -8\n"                                                                  \
    ".endr\n"                                                                                      \
    "jmp *%rax\n"                                                                                  \
    ".cfi_endproc\n"                                                                               \
    ".size " #name ", . - " #name "\n"                                                             \
    ".popsection\n"
