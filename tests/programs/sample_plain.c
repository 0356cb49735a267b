/* Knows nothing of takt. Works, and then runs each plugin that is named, at one address. */
#include "sample_burn.h"

#include <dlfcn.h>
#include <stdio.h>

#ifndef WORK
#define WORK work
#endif

INLINED void inlined_inner(void) {
    BURN(150); /* The line of inlined_inner. */
}

INLINED void inlined_outer(void) {
    inlined_inner();
}

APART static void WORK(void) {
    inlined_outer();
}

int main(int argc, char **argv) {
    if (argc == 1)
        WORK();
#ifndef STATIC
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW);
        void *run = plugin ? dlsym(plugin, "plugin_run") : NULL;
        if (!run)
            return 1;
        printf("%p\n", run);
        ((void (*)(long))run)(100);
        dlclose(plugin);
    }
#endif
    printf("%s", *argv ? "done\n" : "");
    return 0;
}
