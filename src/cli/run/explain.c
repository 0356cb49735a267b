#include "cli/run/explain.h"

#include "base/elf/elf.h"
#include "base/system.h"
#include "base/text.h"
#include "cli/run/preflight.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789"
#define SHELL_WORDS                                                                                \
    ".,source,cd,export,set,unset,ulimit,umask,exec,eval,time,module,conda,for,while,if,{,("

/* The program that the kernel runs this file with, or NULL. */
static const char *interpreter_of(struct arena *arena, const char *path) {
    const char *named = preflight_script_interpreter(arena, path);
    if (named)
        return named;
    char line[256];
    struct elf elf = elf_of_path(path);
    const Elf64_Phdr *segment = elf.bytes ? elf_segment(&elf, PT_INTERP) : NULL;
    const char *name = segment ? elf_part(&elf, segment->p_offset, segment->p_filesz, 1) : NULL;
    size_t length = name ? strnlen(name, MIN(segment->p_filesz, sizeof line)) : 0;
    if (length)
        memcpy(line, name, length);
    elf_close(&elf);
    return length ? arena_copy(arena, line, length) : NULL;
}

/* What keeps a file that exists from running, or NULL. */
static const char *fault_of_file(struct arena *arena, const char *path) {
    struct stat status;
    struct statvfs system;
    if (stat(path, &status) != 0)
        return errno == ENOENT ? "it is a link to a file that does not exist" : NULL;
    if (S_ISDIR(status.st_mode))
        return "it is a folder; name the program in it";
    if (!S_ISREG(status.st_mode))
        return "it is not an ordinary file";
    if (statvfs(path, &system) == 0 && system.f_flag & ST_NOEXEC)
        return "its file system is mounted with noexec; copy it to another";
    if (access(path, X_OK) != 0)
        return "it is not executable; use 'chmod +x' on it, or write its interpreter before it";
    const char *interpreter = interpreter_of(arena, path);
    if (!interpreter || access(interpreter, X_OK) == 0)
        return NULL;
    const char *reason = error_text(errno);
    if (strchr(interpreter, '\r'))
        return "its first line ends as on Windows; convert the file with dos2unix";
    return arena_format(arena, "it needs the interpreter '%s': %s", arena_quote(arena, interpreter),
                        reason);
}

/* What a shell would have made of a word that names no file, or NULL. */
static const char *fault_of_word(const char *word) {
    size_t name_length = strspn(word, NAME_CHARACTERS);
    if (name_length && word[name_length] == '=')
        return "only a shell reads that as a variable; write it before 'takt run', or write "
               "'takt run -- env NAME=VALUE COMMAND'";
    if (*word == '-')
        return "it looks like an option, and takt's options go before '--'";
    if (strpbrk(word, " \t|;&<>"))
        return "there is no file with that whole name; take the quotes off a command and its "
               "arguments, or write \"takt run -- sh -c 'COMMAND'\"";
    if (strncmp(word, "~/", 2) == 0 || *word == '$')
        return "the shell has not expanded it; take the quotes off";
    if (patterns_match(SHELL_WORDS, word))
        return "it is part of a shell, and no program; write \"takt run -- bash -c 'COMMAND'\"";
    return NULL;
}

static const char *explain_bare_name(struct arena *arena, const char *command) {
    const char *path = preflight_find_program(arena, command, getenv("PATH"));
    struct stat status;
    bool is_here = lstat(command, &status) == 0;
    if (path == command && is_here && !S_ISDIR(status.st_mode)) {
        const char *fault = fault_of_file(arena, command);
        return arena_format(
            arena, "it is not in PATH; for the file in this folder, write './%s'%s%s",
            arena_quote(arena, command), fault ? ". Also, " : "", fault ? fault : "");
    }
    if (strcmp(command, ".") == 0) /* The shell's word, and a folder in every folder of PATH. */
        return fault_of_word(command);
    path = path == command ? preflight_any_in_path(arena, command) : path;
    const char *fault = path ? fault_of_file(arena, path) : fault_of_word(command);
    if (path)
        return fault ? arena_format(arena, "that is '%s', and %s", arena_quote(arena, path), fault)
                     : NULL;
    if (fault)
        return fault;
    return is_here ? fault_of_file(arena, command)
                   : "there is no such program in PATH, and takt cannot run a shell's aliases and "
                     "functions";
}

const char *explain_exec_error(struct arena *arena, const char *command, int error) {
    if (!*command)
        return "the command is empty; perhaps a variable is not set";
    if (error != ENOENT && error != EACCES && error != ENOTDIR)
        return error_text(error);
    const char *cause = NULL;
    struct stat status;
    if (!strchr(command, '/'))
        cause = explain_bare_name(arena, command);
    else if (lstat(command, &status) == 0)
        cause = fault_of_file(arena, command);
    else if (errno != EACCES)
        cause = fault_of_word(command);
    return cause ? cause : error_text(error);
}
