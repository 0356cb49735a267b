#include "folder.h"

#include "base/system.h"
#include "base/text.h"
#include "reader/symbols/debuginfo.h"
#include "reader/symbols/generated.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

__typeof__(debuginfo_open) __wrap_debuginfo_open;
__typeof__(generated_open) __wrap_generated_open;

/* The paths in a mutated profile must not lead to this machine's files. */
struct debuginfo *__wrap_debuginfo_open(struct arena *arena, const char *path,
                                        const struct build *build) {
    (void)arena, (void)path, (void)build;
    return NULL;
}

struct generated *__wrap_generated_open(struct arena *arena, const struct identity *process,
                                        const char *jitdump) {
    (void)process, (void)jitdump;
    return arena_alloc(arena, 1, sizeof(struct generated));
}

static char home[PATH_MAX];
static DIR *folder;
static char *profile;
static char *output;

static void empty_folder(void) {
    rewinddir(folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (*entry->d_name != '.')
            EXPECT(unlinkat(dirfd(folder), entry->d_name, 0) == 0);
}

static void clear_up(void) {
    empty_folder();
    unlink(output);
    rmdir(profile);
    rmdir(home);
}

static void set_up(void) {
    snprintf(home, sizeof home, "%s/takt-fuzz-XXXXXX",
             getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    EXPECT(mkdtemp(home) && asprintf(&profile, "%s/p.takt", home) > 0 &&
           asprintf(&output, "%s/output", home) > 0);
    EXPECT(mkdir(profile, 0700) == 0);
    folder = opendir(profile);
    EXPECT(folder && atexit(clear_up) == 0);
}

static void write_files(const uint8_t *bytes, size_t size) {
    const uint8_t *end = bytes + size;
    const uint8_t *label = memmem(bytes, size, FILE_LABEL, strlen(FILE_LABEL));
    for (int count = 0; label && end - label >= LABEL_SIZE && count < 16; count++) {
        char name[LABEL_SIZE - sizeof FILE_LABEL];
        text_copy(name, sizeof name, (const char *)label + strlen(FILE_LABEL));
        const uint8_t *start = label + LABEL_SIZE;
        label = memmem(start, (size_t)(end - start), FILE_LABEL, strlen(FILE_LABEL));
        if (!*name || *name == '.' || strchr(name, '/'))
            continue;
        int fd = openat(dirfd(folder), name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
        EXPECT(fd >= 0 && write_all(fd, start, (size_t)((label ? label : end) - start)) == 0);
        close(fd);
    }
}

static void run(struct arena *arena, void *data) {
    const struct view *view = data;
    ARRAY(char *) words = {0};
    for (char *rest = arena_format(arena, "%s", view->words), *word; (word = strsep(&rest, " "));) {
        if (*word == '@' || *word == '&') {
            word = arena_format(arena, "%s/%s", profile, *word == '@' ? "bundle" : "other");
            word = access(word, F_OK) == 0 ? word : profile;
        }
        *ARRAY_PUSH(arena, words) = strcmp(word, ">") == 0 ? output : word;
    }
    *ARRAY_PUSH(arena, words) = NULL;
    view->command->run(arena, words.items);
}

static void check(const struct view *view) {
    char *text = NULL;
    size_t size = 0;
    FILE *own = stdout;
    stdout = open_memstream(&text, &size);
    EXPECT(stdout);
    bool whole = accepted(run, (void *)view);
    fclose(stdout);
    stdout = own;
    if (view->form != FORM_BYTES)
        EXPECT(strlen(text) == size && is_printable(text, "\n\t\r"));
    if (view->form == FORM_JSON && whole)
        EXPECT(is_json(text));
    free(text);
}

void folder_view(const uint8_t *bytes, size_t size, const struct view *views, size_t count) {
    if (!folder)
        set_up();
    write_files(bytes, size);
    for (size_t i = 0; size && i < count; i++)
        if (*bytes == EVERY_VIEW || *bytes % count == i)
            check(&views[i]);
    empty_folder();
}
