/* Has no OpenMP of its own. Loads each plugin, the last one globally, and then calls each. */
#include "scenario.h"

#include <dlfcn.h>

static void loads(void) {
    void *plugins[4];
    int count = 0;
    for (; arguments[count]; count++) {
        int scope = count && !arguments[count + 1] ? RTLD_GLOBAL : RTLD_LOCAL;
        CHECK((plugins[count] = dlopen(arguments[count], RTLD_NOW | scope)));
    }
    for (int i = 0; i < count; i++)
        CHECK(((int (*)(void))dlsym(plugins[i], "plugin"))() == 7 && !dlerror());
}

static void lists_objects(void) {
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int c; (c = fgetc(maps)) != EOF;)
        putchar(c);
    fclose(maps);
}

SCENARIOS(SCENARIO(loads), SCENARIO(lists_objects))
