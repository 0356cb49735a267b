/* Kokkos aborts if its command line names one tool and a variable another. So the variables that
 * name takt's adapter give way. */
#include "recorder/adapter_api/adapter.h"
#include "recorder/process/start_order.h"

#include <stdlib.h>
#include <string.h>

static bool withdraw(const char *variable) {
    const char *tool = getenv(variable);
    return tool && strstr(tool, "/libtakt-kokkos.so") && unsetenv(variable) == 0;
}

/* glibc gives constructors the program's arguments. */
__attribute__((constructor(START_WRAPPERS))) static void give_way(int count, char **words) {
    static const char option[] = "--kokkos-tools-lib";
    for (int i = 1; i < count && words[i]; i++) {
        if (strncmp(words[i], option, strlen(option)) != 0 || strstr(words[i], "libtakt-kokkos"))
            continue;
        bool had_old = withdraw("KOKKOS_PROFILE_LIBRARY");
        if ((withdraw("KOKKOS_TOOLS_LIBS") || had_old) && takt_is_enabled())
            takt_adapter_warn("Kokkos's kernels were left to the tool that the command line names");
    }
}
