#include "reader/profile/locate.h"

#include "base/system.h"
#include "store/events.h"
#include "store/files/folder.h"
#include "store/files/pack.h"
#include "store/files/stage.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

static bool ends_with(const char *name, const char *suffix) {
    size_t length = strlen(name);
    return length > strlen(suffix) && strcmp(name + length - strlen(suffix), suffix) == 0;
}

static void close_folder(void *memory) {
    DIR **folder = memory;
    if (*folder)
        closedir(*folder);
}

void locate_list(struct arena *arena, const char *folder, const char *suffix, struct texts *names) {
    DIR **listing = arena_resource(arena, sizeof(DIR *), close_folder);
    *listing = opendir(folder);
    int error = errno;
    if (!*listing)
        arena_fail(arena, error, "cannot open the profile '%s': %s", arena_quote(arena, folder),
                   error_text(error));
    for (const struct dirent *entry; (entry = readdir(*listing));)
        if (*entry->d_name != '.' && ends_with(entry->d_name, suffix))
            texts_add(arena, names, entry->d_name);
    arena_free(listing);
}

/* Returns false if the pack is damaged. */
static bool read_pack(struct arena *arena, const struct opened *file, packed_visitor *visit,
                      void *data) {
    struct pack_member before = {0};
    struct pack_member member;
    int result;
    for (uint64_t at = 0; (result = pack_next(file->fd, &at, &member)) > 0; before = member) {
        if (!(ends_with(member.name, PROCESS_SUFFIX) || ends_with(member.name, WATCH_SUFFIX)) ||
            strchr(member.name, '/'))
            continue;
        struct packed place = {file->path, .data = {member.offset, .size = member.size}};
        size_t stem = (size_t)(strrchr(member.name, '.') - member.name);
        bool compressed = strcmp(before.name + stem, TRACE_SUFFIX COMPRESSED_SUFFIX) == 0;
        if (strncmp(before.name, member.name, stem) == 0 &&
            (compressed || strcmp(before.name + stem, TRACE_SUFFIX) == 0))
            place.trace = (struct extent){before.offset, before.size, compressed};
        struct process_header header;
        size_t got =
            mapped_read(arena, file, member.offset, &header, MIN(sizeof header, member.size));
        visit(data, member.name, &place, &(struct span){(char *)&header, .size = got});
    }
    return result == 0;
}

const char *locate_packed(struct profile *profile, packed_visitor *visit, void *data) {
    struct arena *arena = profile->arena;
    const char *damaged = NULL;
    struct texts names = {0};
    if (profile->bundle)
        texts_add(arena, &names, profile->folder);
    else
        locate_list(arena, profile->folder, PACK_SUFFIX, &names);
    FOR_EACH (name, names) {
        struct opened *file = mapped_file(
            arena, profile->bundle ? profile->bundle
                                   : arena_format(arena, "%s/%s", profile->folder, *name));
        if (file && !read_pack(arena, file, visit, data))
            damaged = *name;
        arena_free(file);
    }
    return damaged;
}

struct search {
    struct profile *profile;
    struct map loose;
};

static void move_source(void *data, const char *name, const struct packed *place,
                        const struct span *header) {
    const struct search *search = data;
    if (header->size < sizeof(struct process_header))
        return;
    uint32_t index = map_get(&search->loose,
                             folder_image_key((const struct process_header *)header->bytes, name));
    if (index != NONE && !search->profile->sources.items[index].packed.file)
        search->profile->sources.items[index].packed = *place;
}

/* One loose file has gone, and others are likely to have gone with it. */
static void follow_packer(struct profile *profile) {
    struct search search = {.profile = profile};
    FOR_EACH (source, profile->sources)
        if (!source->packed.file)
            map_put(profile->arena, &search.loose, source->key,
                    (uint32_t)(source - profile->sources.items));
    locate_packed(profile, move_source, &search);
    map_free(&search.loose);
}

static struct span *map_loose(struct arena *arena, const char *path) {
    struct opened *file = mapped_file(arena, path);
    if (!file)
        return NULL;
    struct process_header header = {0};
    mapped_read(arena, file, 0, &header, sizeof header);
    int staged = stage_open(&header);
    if (staged >= 0) {
        arena_free(file);
        file = mapped_adopt(arena, path, staged);
    }
    struct span *span = mapped_part(arena, file, 0, file->size, header.copied && staged < 0);
    arena_free(file);
    return span;
}

struct span *locate_data(struct profile *profile, const struct source *source) {
    struct arena *arena = profile->arena;
    struct span *span = source->packed.file ? NULL : map_loose(arena, source->file);
    if (!span && !source->packed.file)
        follow_packer(profile);
    struct opened *pack = source->packed.file ? mapped_file(arena, source->packed.file) : NULL;
    if (pack)
        span =
            mapped_part(arena, pack, source->packed.data.offset, source->packed.data.size, false);
    arena_free(pack);
    return span;
}

char *locate_trace_path(struct arena *arena, const char *process_file) {
    return arena_format(arena, "%.*s" TRACE_SUFFIX,
                        (int)(strrchr(process_file, '.') - process_file), process_file);
}

struct opened *locate_trace(struct profile *profile, const struct source *source,
                            struct extent *trace) {
    struct arena *arena = profile->arena;
    if (!source->packed.file) {
        const char *path = locate_trace_path(arena, source->file);
        struct opened *file = mapped_file(arena, path);
        *trace = (struct extent){.compressed = !file};
        if (file ||
            (file = mapped_file(arena, arena_format(arena, "%s" COMPRESSED_SUFFIX, path)))) {
            trace->size = file->size;
            return file;
        }
        follow_packer(profile);
    }
    *trace = source->packed.trace;
    return trace->offset ? mapped_file(arena, source->packed.file) : NULL;
}
