/* Knows no MPI. Each argument is a library to load, or a function of the latest one to call. */
#include "scenario.h"

#include <dlfcn.h>

__attribute__((weak)) int MPI_Abort(int comm, int code);

int main(int argc, char **argv) {
    void *library = RTLD_DEFAULT;
    int binding = getenv("LAZY") ? RTLD_LAZY : RTLD_NOW;
    CHECK(!MPI_Abort);
    for (int i = 1; i < argc; i++) {
        if (strchr(argv[i], '/')) {
            CHECK((library = dlopen(argv[i], binding | RTLD_LOCAL)));
        } else if (strcmp(argv[i], "close") == 0) {
            CHECK(library && dlclose(library) == 0);
        } else {
            int (*function)(void) = (int (*)(void))dlsym(library, argv[i]);
            CHECK(function);
            printf("%s=%d\n", argv[i], function());
        }
    }
    return 0;
}
