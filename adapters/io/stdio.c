/* stdio makes its system calls inside libc, past any wrapper, but through a table of functions for
 * each kind of stream. With those replaced, a call that only fills a buffer costs nothing more. */
#include "base/elf/imports.h"
#include "recorder/adapter_api/adapter.h"
#include "recorder/adapter_api/io.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

enum {
    TABLE_WORDS = 21
};

typedef long (*stream_call)(FILE *stream, long second, long third);

#define WRAP(name, call)                                                                           \
    static stream_call next_##name;                                                                \
    static long stdio_##name(FILE *stream, long second, long third) {                              \
        uint64_t began = takt_adapter_io_begin();                                                  \
        long result = next_##name(stream, second, third);                                          \
        if (began)                                                                                 \
            takt_adapter_io(stream->_fileno, call, result, began);                                 \
        return result;                                                                             \
    }

WRAP(read, IO_READ)
WRAP(write, IO_WRITE)
WRAP(seek, IO_SEEK)
WRAP(stat, IO_METADATA)

static stream_call next_close;

static long stdio_close(FILE *stream, long second, long third) {
    struct file_record *file =
        takt_adapter_io_forget((unsigned)stream->_fileno, (unsigned)stream->_fileno);
    uint64_t began = takt_adapter_io_begin();
    long result = next_close(stream, second, third);
    takt_adapter_io_closed(file, began);
    return result;
}

static bool replace(const char *name, stream_call *next, stream_call wrapper) {
    static const char *const tables[] = {"_IO_file_jumps", "_IO_wfile_jumps"};
    size_t replaced = 0;
    *next = (stream_call)dlsym(RTLD_NEXT, name);
    for (size_t i = 0; *next && i < COUNT_OF(tables); i++) {
        void **table = dlsym(RTLD_NEXT, tables[i]);
        for (void **word = table; table && word < table + TABLE_WORDS; word++)
            if (*word == (void *)*next)
                replaced += import_set(&(struct import){word, .path = (char *)object_path(table)},
                                       (void *)wrapper);
    }
    return replaced == COUNT_OF(tables);
}

#define REPLACE(name) replace("_IO_file_" #name, &next_##name, stdio_##name)

/* The process's file is made now, as a later call may come on a small stack. */
__attribute__((constructor)) static void at_load(void) {
    int saved_errno = errno;
    takt_adapter_own_begin();
    if (takt_is_enabled())
        takt_adapter_header();
    if (!(REPLACE(close) && REPLACE(read) && REPLACE(write) && REPLACE(seek) && REPLACE(stat)))
        takt_adapter_warn("--io does not see stdio's reads and writes in this version of libc");
    takt_adapter_own_end();
    errno = saved_errno;
}
