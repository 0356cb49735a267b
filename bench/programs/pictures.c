/* Encodes, decodes and resizes a picture with stb. The argument adds that percentage of resizing.
 */
#include "gauge.h"

#include <signal.h>
#include <sys/time.h>
#include <takt/takt.h>

#ifndef __clang_analyzer__
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#endif
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>

enum {
    SIDE = 100,
    STRIPS = 5,
    ROUNDS = 300
};

static unsigned char pixels[SIDE * SIDE * 3];
static unsigned char larger[4 * sizeof pixels];
static unsigned char file[2 * sizeof pixels];
static int file_size;

static void append(void *unused, void *bytes, int size) {
    (void)unused;
    memcpy(file + file_size, bytes, (size_t)size);
    file_size += size;
}

static void decode(const char *region) {
    int width;
    int height;
    takt_begin(region);
    unsigned char *read = stbi_load_from_memory(file, file_size, &width, &height, NULL, 3);
    if (!read)
        fail("cannot decode", region);
    stbi_image_free(read);
    file_size = 0;
    takt_end(region);
}

static void resize(long strips) {
    TAKT_FUNCTION();
    for (long i = 0; i < strips; i++)
        stbir_resize_uint8(pixels, SIDE, SIDE / STRIPS, 0, larger, 2 * SIDE, 2 * SIDE / STRIPS, 0,
                           3);
}

static void take_the_cpu(int signal) {
    (void)signal;
    for (long until = now_ns() + 15000; now_ns() < until;)
        continue;
}

/* Takes the CPU away 10,000 times a second, so that every call is slowed alike. */
static void slow_the_machine(void) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = take_the_cpu, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
}

int main(int count, char **words) {
    long more = count > 1 ? positive(words[1]) : 0;
    if (getenv("SLOW_MACHINE"))
        slow_the_machine();
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (unsigned char)(i / 7 + i * i % 23);
    for (long round = 0; round < ROUNDS; round++) {
        TAKT_BEGIN("write png");
        stbi_write_png_to_func(append, NULL, SIDE, SIDE, 3, pixels, 0);
        TAKT_END("write png");
        decode("read png");
        TAKT_BEGIN("write jpeg");
        stbi_write_jpg_to_func(append, NULL, SIDE, SIDE, 3, pixels, 95);
        TAKT_END("write jpeg");
        decode("read jpeg");
        resize(STRIPS + STRIPS * more / 100);
    }
    return 0;
}
