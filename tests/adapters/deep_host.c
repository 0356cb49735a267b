/* Each argument is a library to open with RTLD_DEEPBIND, or a function of the latest one to call in
 * a region of that name. With -DLIBRARY, `host` does the same from inside a library. */
#include "scenario.h"

#include <dlfcn.h>
#include <takt/takt.h>

int host(char **words) {
    void *library = NULL;
    int mode = (getenv("LAZY") ? RTLD_LAZY : RTLD_NOW) | RTLD_DEEPBIND;
    for (; *words; words++) {
        if (strstr(*words, ".so")) {
            takt_begin("loading");
            library = dlopen(*words, mode);
            const char *error = dlerror();
            takt_end(NULL);
            CHECK(!library != !error);
            if (error)
                puts(error);
        } else {
            int (*function)(void) = (int (*)(void))dlsym(library, *words);
            CHECK(function);
            takt_begin(*words);
            int result = function();
            takt_end(NULL);
            printf("%s=%d\n", *words, result);
        }
    }
    return 0;
}

#ifndef LIBRARY
int main(int argc, char **argv) {
    return argc < 2 || host(argv + 1);
}
#endif
