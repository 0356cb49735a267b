#include "base/os/identity.h"

#include "base/compiler.h"
#include "base/digits.h"
#include "base/hash.h"
#include "base/os/proc.h"

#include <unistd.h>

uint64_t identity_boot(void) {
    static uint64_t boot;
    if (!LOAD(boot)) {
        char text[64];
        read_text_file("/proc/sys/kernel/random/boot_id", text, sizeof text);
        STORE(boot, hash_text(text, strlen(text)) | 1);
    }
    return LOAD(boot);
}

bool identity_of(int32_t pid, struct identity *identity) {
    /* The numbers of the fields of /proc/PID/stat, as proc(5) counts them. */
    enum {
        STATE = 3,
        PARENT = 4,
        THREADS = 20,
        STARTED = 22
    };
    *identity = (struct identity){.boot = identity_boot(), .pid = pid};
    char path[PROC_PATH_SIZE];
    char text[640];
    read_text_file(proc_path(path, pid, "/stat"), text, sizeof text);
    const char *fields[STARTED + 1];
    const char *at = strrchr(text, ')');
    for (int field = STATE; field <= STARTED; field++) {
        at = at ? strchr(at, ' ') : NULL;
        if (!at)
            return false;
        fields[field] = ++at;
    }
    identity->parent_pid = (int32_t)digits_read(fields[PARENT]);
    identity->started = digits_read(fields[STARTED]);
    /* A process whose first thread has left shows as a zombie while the others run. */
    return *fields[STATE] != 'Z' || digits_read(fields[THREADS]) > 1;
}

bool identity_same(const struct identity *a, const struct identity *b) {
    return a->boot == b->boot && a->pid == b->pid && a->started == b->started;
}

bool identity_alive(const struct identity *identity) {
    struct identity now;
    return identity->boot == identity_boot() && identity_of(identity->pid, &now) &&
           identity_same(identity, &now);
}

static bool is_setting(char *entry, void *data) {
    const char **setting = data;
    size_t length = strlen(setting[0]);
    return strncmp(entry, setting[0], length) == 0 && entry[length] == '=' &&
           strcmp(entry + length + 1, setting[1]) == 0;
}

struct identity identity_outermost_with(struct identity self, const char *variable,
                                        const char *value) {
    const char *setting[] = {variable, value};
    struct identity outermost = self;
    while (outermost.parent_pid > 0) {
        char path[PROC_PATH_SIZE];
        proc_path(path, outermost.parent_pid, "/environ");
        struct identity parent;
        if (!scan_file(path, 0, is_setting, setting) || !identity_of(outermost.parent_pid, &parent))
            break;
        outermost = parent;
    }
    return outermost;
}
