/* Runs a program under qemu, and hands LD_PRELOAD to that program and not to qemu.
 *
 * It is linked statically, so that nothing is preloaded into it. It is the interpreter of an empty
 * script, so that `takt run` does not take it for a static program that cannot be profiled. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv) {
    const char *preload = getenv("LD_PRELOAD");
    char *setting = NULL;
    if (argc < 3 || (preload && asprintf(&setting, "LD_PRELOAD=%s", preload) < 0))
        return 126;
    if (setting && (setenv("QEMU_SET_ENV", setting, 1) != 0 || unsetenv("LD_PRELOAD") != 0))
        return 126;
    argv[1] = "qemu-aarch64"; /* In place of the script's name. */
    execvp(argv[1], argv + 1);
    perror(argv[1]);
    return 127;
}
