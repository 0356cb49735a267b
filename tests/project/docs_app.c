/* Stands in for the programs that the manual's commands name. Some of those commands compile it
 * without takt's flags, so it finds the library as it runs. */
#include <stddef.h>
#include <stdint.h>

__attribute__((weak)) void takt_begin(const char *name);
__attribute__((weak)) void takt_end(const char *name);
__attribute__((weak)) void *takt_counter_get(const char *name);
__attribute__((weak)) int64_t takt_counter_add(void *counter, int64_t amount);

int main(void) {
    for (int i = 0; takt_begin && i < 3; i++) {
        takt_begin("step");
        takt_begin("sweep");
        takt_counter_add(takt_counter_get("cells"), 100);
        takt_end("sweep");
        takt_end("step");
    }
    return 0;
}
