/* A linked program that asks for the GPU, and goes on whatever the answer. */
#include <stdio.h>
#include <string.h>
#include <takt/takt.h>

int main(void) {
    puts(strerror(-takt_gpu_attach()));
    TAKT_SCOPE("after");
    return 0;
}
