#include "reader/export/otf2/archive.h"

#include <errno.h>
#include <unistd.h>

#define ARCHIVE_NAME "traces"

static char reason[256]; /* Of the library's first error. */

PRINTF(6, 0)
static OTF2_ErrorCode note_error(void *data, const char *file, uint64_t line, const char *function,
                                 OTF2_ErrorCode code, const char *format, va_list arguments) {
    (void)data, (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (!*reason && code > OTF2_SUCCESS)
        snprintf(reason, sizeof reason, "%s", OTF2_Error_GetDescription(code));
    return code;
}

/* The library does not pass on every failed write. */
void archive_check(const struct archive *archive, bool is_well) {
    if (is_well && !*reason)
        return;
    if (archive->handle)
        OTF2_Archive_Close(archive->handle);
    arena_fail(archive->arena, EIO, "cannot write an OTF2 archive in '%s': %s",
               arena_quote(archive->arena, archive->exporter->folder), reason);
}

static OTF2_FlushType always_flush(void *data, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool is_final) {
    (void)data, (void)type, (void)location, (void)caller, (void)is_final;
    return OTF2_FLUSH;
}

void archive_open(struct archive *archive) {
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    struct arena *arena = archive->arena;
    const char *folder = archive->exporter->folder;
    if (access(arena_format(arena, "%s/" ARCHIVE_NAME, folder), F_OK) == 0)
        arena_fail(arena, EEXIST,
                   "'%s' holds an archive already: remove it, or name another folder",
                   arena_quote(arena, folder));
    OTF2_Error_RegisterCallback(note_error, NULL);
    archive->handle = OTF2_Archive_Open(folder, ARCHIVE_NAME, OTF2_FILEMODE_WRITE,
                                        OTF2_CHUNK_SIZE_MIN, OTF2_CHUNK_SIZE_DEFINITIONS_DEFAULT,
                                        OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    archive_check(archive, archive->handle);
    CHECKED(archive, OTF2_Archive_SetCreator(archive->handle, "takt"));
    CHECKED(archive, OTF2_Archive_SetFlushCallbacks(archive->handle, &flushing, NULL));
    CHECKED(archive, OTF2_Archive_SetSerialCollectiveCallbacks(archive->handle));
    CHECKED(archive, OTF2_Archive_OpenEvtFiles(archive->handle));
}
