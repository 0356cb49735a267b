/* A user's first program. It also prints where its libtakt came from. */
#define _GNU_SOURCE 1
#include <dlfcn.h>
#include <takt/takt.h>

int main(void) {
    Dl_info library;
    if (!dladdr(takt_version(), &library))
        return 1;
    puts(library.dli_fname);
    takt_enable(true);
    TAKT_BEGIN("installed");
    TAKT_END("installed");
    return takt_report_print(stdout, NULL);
}
