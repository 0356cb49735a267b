#include "reader/symbols/symbols.h"

#include "base/hash.h"
#include "base/system.h"
#include "base/text.h"
#include "reader/profile/bundle.h"
#include "reader/profile/spelling.h"
#include "reader/symbols/debuginfo.h"
#include "reader/symbols/generated.h"
#include "reader/symbols/libdw.h"
#include "store/files/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

bool module_is_takts(const char *path) {
    return patterns_match("libtakt.so*,libtakt-*", basename(path));
}

/* A program that has the interpreter linked in has its own functions in the same file. With
 * `-X perf`, Python generates a stub for each of its functions. */
bool function_is_interpreters(const struct image_module *module, const char *name) {
    if (module->kind == MODULE_PYTHON)
        return patterns_match("<frozen importlib*,<frozen runpy>", module->path);
    if (module->kind == MODULE_GENERATED)
        return strncmp(name, "py::", 4) == 0;
    return module->kind == MODULE_INTERPRETER &&
           (patterns_match("python*,libpython*", basename(module->path)) ||
            patterns_match("Py*,_Py*", name));
}

static struct code_place *add_place(struct symbols *symbols, uint64_t key, const char *function,
                                    struct source_place at) {
    struct arena *arena = symbols->profile->arena;
    size_t count = symbols->places.count;
    if (count && symbols->places.items[count - 1].key == key)
        symbols->places.items[count - 1].inlined = true;
    else
        map_put(arena, &symbols->by_key, key, (uint32_t)count);
    struct code_place *place = ARRAY_PUSH(arena, symbols->places);
    *place = (struct code_place){
        texts_add(arena, &symbols->profile->names, function),
        at.file && *at.file && at.line ? texts_add(arena, &symbols->files, at.file) : NONE,
        at.line,
        .is_worth_storing = true,
        .defined_in = NONE,
        .key = key};
    return place;
}

struct symbols *symbols_read(struct profile *profile) {
    struct arena *arena = profile->arena;
    struct symbols *symbols = arena_alloc(arena, 1, sizeof *symbols);
    symbols->profile = profile;
    const char *path =
        profile->folder ? arena_format(arena, "%s/" SYMBOLS_FILE, profile->folder) : NULL;
    struct span *file = path ? bundle_map(profile, SYMBOLS_FILE) : NULL;
    uint64_t at = sizeof(struct file_start);
    bool started =
        file && reader_check_start(arena, path, file->bytes, file->size, SYMBOLS_MAGIC, at);
    uint64_t last_key = 0;
    for (size_t inlined = 0; started && at + sizeof(struct symbol_record) <= file->size;) {
        const struct symbol_record *record = (const struct symbol_record *)(file->bytes + at);
        if (record->size > file->size - at)
            break;
        size_t room = record->size - sizeof *record;
        inlined = record->key == last_key ? inlined + 1 : 1;
        if (record->size % 8 || record->size <= sizeof *record || record->texts[room - 1] ||
            strlen(record->texts) + 1 >= room || inlined > MOST_INLINED)
            arena_fail(arena, EILSEQ, "'%s' is damaged at byte %" PRIu64 ": no symbol stands here",
                       arena_quote(arena, path), at);
        add_place(symbols, last_key = record->key, record->texts,
                  (struct source_place){strchr(record->texts, 0) + 1, record->line});
        at += record->size;
    }
    arena_free(file);
    return symbols;
}

static uint64_t key_of_build(const struct image_module *module) {
    const struct build *build = &module->build;
    if (build->id_size)
        return hash_text((const char *)build->id, sizeof build->id);
    return hash_word(hash_word(hash_text(module->path, strlen(module->path)) ^ build->size) ^
                     (uint64_t)build->modified_ns);
}

static struct debuginfo *open_file(struct profile *profile, const struct image_module *module) {
    struct debuginfo *info = debuginfo_open(profile->arena, module->path, &module->build);
    if (libdw_unavailable())
        PROFILE_WARN(profile, "samples have offsets and no names: %s", libdw_unavailable());
    else if (!info && *module->path == '/')
        PROFILE_WARN(
            profile,
            "'%s' is gone, or is not the build that ran, so its samples have offsets and no names",
            arena_quote(profile->arena, module->path));
    return info;
}

/* Returns a JIT's list or a file's debuginfo, as the module's kind says. */
static void *open_module(struct symbols *symbols, const struct image *image,
                         const struct image_module *module) {
    struct arena *arena = symbols->profile->arena;
    uint64_t key = key_of_build(module) + (module->kind == MODULE_GENERATED);
    uint32_t index = map_get(&symbols->by_build, key);
    if (index < symbols->opened.count)
        return symbols->opened.items[index];
    void *opened = module->kind == MODULE_GENERATED
                       ? (void *)generated_open(arena, &image->header.identity, module->path)
                       : open_file(symbols->profile, module);
    map_put(arena, &symbols->by_build, key, (uint32_t)symbols->opened.count);
    return *ARRAY_PUSH(arena, symbols->opened) = opened;
}

static char *name_of(struct profile *profile, const struct image_module *module, const char *symbol,
                     uint64_t start) {
    if (module->kind == MODULE_GENERATED && !symbol)
        return arena_format(profile->arena, GENERATED_CODE);
    if (!symbol)
        return arena_format(profile->arena, "%s+0x%" PRIx64,
                            *module->path ? basename(module->path) : "[anonymous]", start);
    if (module->kind == MODULE_PYTHON || (module->kind == MODULE_GENERATED && *symbol != '_'))
        return arena_copy(profile->arena, symbol, strlen(symbol));
    return spell_function(profile->arena, symbol, profile->folder);
}

/* One header has different paths in different units. A C++ function that is not static is the same
 * in every library. */
static const char *home_of(const struct image_module *module, const struct source_frame *frame,
                           const char *name) {
    const char *file = frame->definition.file;
    if (!frame->symbol || module_is_takts(module->path) || function_is_interpreters(module, name) ||
        patterns_match("ld-*", basename(module->path)))
        return NULL;
    if (module->kind == MODULE_PYTHON || module->kind == MODULE_GENERATED)
        return file;
    return file                                   ? basename(file)
           : strncmp(frame->symbol, "_Z", 2) == 0 ? NULL
                                                  : basename(module->path);
}

uint32_t symbols_find(struct symbols *symbols, const struct image *image, uint32_t index,
                      uint64_t address) {
    const struct image_module *module = &image->modules.items[index];
    struct arena *arena = symbols->profile->arena;
    uint64_t key = hash_word(key_of_build(module) ^ hash_word(address));
    uint32_t known = map_get(&symbols->by_key, key);
    if (known != NONE)
        return known;
    void *opened = module->function ? NULL : open_module(symbols, image, module);
    struct source_frame frames[MOST_INLINED] = {{0}};
    uint64_t start = module->function ? module->build.size : address;
    size_t count = 1;
    if (module->kind == MODULE_PYTHON)
        frames[0] = (struct source_frame){
            module->function, {module->path, (uint32_t)address}, {module->path, (uint32_t)start}};
    else if (module->function)
        frames[0].symbol = *module->function ? module->function : NULL;
    else if (module->kind == MODULE_GENERATED)
        frames[0] = generated_frame(arena, opened, address);
    else if (opened)
        count = debuginfo_frames(opened, address, frames, &start);
    for (const struct source_frame *frame = frames; frame < frames + count; frame++) {
        char *name = name_of(symbols->profile, module, frame->symbol, start);
        const char *home = home_of(module, frame, name);
        struct code_place *place = add_place(symbols, key, name, frame->at);
        place->is_worth_storing = opened || module->function;
        place->defined_in = home ? texts_add(arena, &symbols->files, home) : NONE;
        place->defined_at = frame->definition.line;
        arena_free(name);
    }
    return map_get(&symbols->by_key, key);
}

struct span symbols_file(const struct symbols *symbols) {
    struct arena *arena = symbols->profile->arena;
    struct file_start start = file_start_of(SYMBOLS_MAGIC, sizeof start);
    ARRAY(char) bytes = {.count = sizeof start};
    memcpy(ARRAY_RESERVE(arena, bytes, sizeof start), &start, sizeof start);
    FOR_EACH (place, symbols->places) {
        if (!place->is_worth_storing)
            continue;
        const char *function = symbols->profile->names.items[place->function];
        const char *file = place->file == NONE ? "" : symbols->files.items[place->file];
        size_t size =
            ROUND_UP(sizeof(struct symbol_record) + strlen(function) + strlen(file) + 2, 8);
        ARRAY_RESERVE(arena, bytes, bytes.count + size);
        struct symbol_record *record = (struct symbol_record *)(bytes.items + bytes.count);
        *record = (struct symbol_record){place->key, (uint32_t)size, place->line};
        stpcpy(stpcpy(record->texts, function) + 1, file);
        bytes.count += size;
    }
    return (struct span){bytes.items, .size = bytes.count};
}

void symbols_save(const struct symbols *symbols) {
    struct arena *arena = symbols->profile->arena;
    struct span bytes = symbols_file(symbols);
    if (bytes.size == sizeof(struct file_start))
        return;
    const char *path = arena_format(arena, "%s/" SYMBOLS_FILE, symbols->profile->folder);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int error = fd < 0 ? -errno : write_all(fd, bytes.bytes, bytes.size);
    if (fd >= 0)
        close(fd);
    if (error)
        arena_fail(arena, -error, "cannot write '%s': %s", arena_quote(arena, path),
                   error_text(-error));
}
