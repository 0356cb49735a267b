#include "reader/symbols/generated.h"

#include "base/os/clock.h"
#include "base/text.h"
#include "store/mapped.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_NAME = 4096,
    MOST_OVERLAPS = 1000,
    CLOCK_SLACK_S = 2,

    JITDUMP_MAGIC = 0x4a695444,
    JITDUMP_LOAD = 0,
    JITDUMP_MOVE = 1,
};

static uint32_t add(struct arena *arena, struct generated *generated, uint64_t start, uint64_t size,
                    const char *name) {
    uint32_t index = texts_add(arena, &generated->names, name);
    code_index_add(arena, &generated->by_address, start, start + size, index);
    return index;
}

/* Each line is "START SIZE NAME", with the numbers in hexadecimal. The last may be unfinished. */
void generated_add_map(struct arena *arena, struct generated *generated, const char *bytes,
                       size_t size) {
    for (const char *end; size && (end = memchr(bytes, '\n', size)); bytes = end + 1) {
        char line[LONGEST_NAME];
        size_t length = (size_t)(end - bytes);
        size -= length + 1;
        *(char *)mempcpy(line, bytes, MIN(length, sizeof line - 1)) = 0;
        line[strcspn(line, "\r")] = 0;
        char *at = line;
        uint64_t start = strtoull(at, &at, 16);
        uint64_t code_size = strtoull(at, &at, 16);
        const char *name = at + strspn(at, " \t");
        if (name > at && *name)
            add(arena, generated, start, code_size, name);
    }
}

/* As tools/perf/Documentation/jitdump-specification.txt has them, in Linux's source. */
struct jitdump_record {
    uint32_t kind;
    uint32_t size;
    uint64_t time;
    uint32_t pid;
    uint32_t tid;
    uint64_t mapping;
    union {
        struct {
            uint64_t start, size, number; /* Its name follows. */
        } load;
        struct {
            uint64_t old_start, start, size, number;
        } move;
    };
};

void generated_add_jitdump(struct arena *arena, struct generated *generated, const char *bytes,
                           size_t size) {
    const size_t name_at = offsetof(struct jitdump_record, move.number);
    uint32_t header[3] = {0}; /* The magic number, the version and its own size. */
    if (size >= sizeof header)
        memcpy(header, bytes, sizeof header);
    struct map names_by_number = {0};
    struct jitdump_record record;
    for (size_t at = header[0] == JITDUMP_MAGIC ? header[2] : size; at < size; at += record.size) {
        record = (struct jitdump_record){0};
        memcpy(&record, bytes + at, MIN(sizeof record, size - at));
        if (record.size < offsetof(struct jitdump_record, pid) || record.size > size - at)
            break;
        if (record.kind == JITDUMP_LOAD && record.size > name_at && bytes[at + name_at] &&
            memchr(bytes + at + name_at, 0, MIN(record.size - name_at, LONGEST_NAME)))
            map_put(
                arena, &names_by_number, record.load.number,
                add(arena, generated, record.load.start, record.load.size, bytes + at + name_at));
        uint32_t moved = record.kind == JITDUMP_MOVE && record.size >= sizeof record
                             ? map_get(&names_by_number, record.move.number)
                             : NONE;
        if (moved != NONE)
            code_index_add(arena, &generated->by_address, record.move.start,
                           record.move.start + record.move.size, moved);
    }
    map_free(&names_by_number);
}

/* Anyone may write to /tmp, and an earlier process with the same id may have left its file. */
static struct span *read_list(struct arena *arena, const char *path,
                              const struct identity *process) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    struct stat status;
    int64_t began_s = (clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME)) / 1000000000 +
                      (int64_t)(process->started / (uint64_t)sysconf(_SC_CLK_TCK));
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) ||
        (geteuid() && status.st_uid != geteuid()) || status.st_mtime < began_s - CLOCK_SLACK_S) {
        close(fd);
        return NULL;
    }
    struct opened *file = mapped_adopt(arena, path, fd);
    struct span *bytes = mapped_part(arena, file, 0, file->size, true);
    arena_free(file);
    return bytes;
}

struct generated *generated_open(struct arena *arena, const struct identity *process,
                                 const char *jitdump) {
    struct generated *generated = arena_alloc(arena, 1, sizeof *generated);
    struct identity now;
    if (process->boot != identity_boot() ||
        (identity_of(process->pid, &now) && !identity_same(&now, process)))
        return generated;
    struct span *file =
        patterns_match("jit-*.dump", basename(jitdump)) ? read_list(arena, jitdump, process) : NULL;
    if (file)
        generated_add_jitdump(arena, generated, file->bytes, file->size);
    else if ((file =
                  read_list(arena, arena_format(arena, "/tmp/perf-%d.map", process->pid), process)))
        generated_add_map(arena, generated, file->bytes, file->size);
    arena_free(file);
    code_index_sort(&generated->by_address);
    return generated;
}

/* V8 writes "JS:*solve /app/grid.js:12:5", with a mark that says how far it has optimised. */
static struct source_frame frame_of(struct arena *arena, const char *listed) {
    if (!patterns_match("JS:* *:*:*,LazyCompile:* *:*:*,Function:* *:*:*,Script:* *:*:*", listed))
        return (struct source_frame){.symbol = listed};
    char *name = arena_format(arena, "%s", strchr(listed, ':') + 1);
    name += strspn(name, "*~^+");
    *strrchr(name, ':') = 0;
    char *line = strrchr(name, ':');
    *line++ = 0;
    char *file = strstr(name, " /") ? strstr(name, " /") : strrchr(name, ' ');
    if (!file)
        return (struct source_frame){.symbol = listed};
    *file++ = 0;
    struct source_place place = {file, (uint32_t)strtoul(line, NULL, 10)};
    return (struct source_frame){*name ? name : "(anonymous)", place, place};
}

struct source_frame generated_frame(struct arena *arena, const struct generated *generated,
                                    uint64_t address) {
    struct source_frame first = {0};
    const char *second = NULL;
    const struct code_span *span = NULL;
    for (int left = MOST_OVERLAPS;
         left-- && (span = code_index_next(&generated->by_address, address, span));) {
        struct source_frame own = frame_of(arena, generated->names.items[span->item]);
        if (!first.symbol)
            first = own;
        if (strcmp(own.symbol, first.symbol) == 0 || (second && strcmp(own.symbol, second) == 0))
            continue;
        if (second)
            return (struct source_frame){
                .symbol = arena_format(arena, "%s or %s or others", first.symbol, second)};
        second = own.symbol;
    }
    return second ? (struct source_frame){.symbol =
                                              arena_format(arena, "%s or %s", first.symbol, second)}
                  : first;
}
