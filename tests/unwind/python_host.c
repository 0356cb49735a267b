/* Loads an interpreter from the library that is named, and has it run some code. */
#include "sample_burn.h"

#include <dlfcn.h>

APART static int run_script(void *library, const char *code) {
    void (*start)(void) = (void (*)(void))dlsym(library, "Py_Initialize");
    int (*run)(const char *) = (int (*)(const char *))dlsym(library, "PyRun_SimpleString");
    start();
    int result = run(code);
    STAY();
    return result;
}

int main(int argc, char **argv) {
    void *library = argc == 3 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    return !library || run_script(library, argv[2]);
}
