#include "base/os/family.h"

#include "base/digits.h"
#include "base/hash.h"
#include "base/os/proc.h"
#include "base/text.h"

#include <sys/stat.h>
#include <unistd.h>

uint64_t family_namespaces(int32_t pid) {
    char path[PROC_PATH_SIZE];
    struct stat names;
    struct stat ids;
    if (stat(proc_path(path, pid, "/ns/uts"), &names) != 0 ||
        stat(proc_path(path, pid, "/ns/pid"), &ids) != 0)
        return 0;
    return hash_word(hash_word(names.st_ino) ^ ids.st_ino) | 1;
}

static uint64_t key_of(const struct identity *root) {
    return hash_word(hash_word(root->boot) ^ root->started) ^ family_namespaces(getpid());
}

struct family family_of_self(const char *command) {
    struct identity self;
    identity_of(getpid(), &self);
    return (struct family){self.pid, 0, key_of(&self), command};
}

char *family_write(const struct family *family, char text[FAMILY_SIZE]) {
    char *at = stpcpy(digits_put(text, (uint32_t)family->root), ":");
    at = stpcpy(digits_put(at, (uint32_t)family->tracer), ":");
    text_copy(stpcpy(digits_put_hex(at, family->key), ":"), PATH_MAX, family->command);
    return text;
}

bool family_read(const char *text, struct family *family) {
    const char *tracer = text ? strchr(text, ':') : NULL;
    const char *key = tracer ? strchr(tracer + 1, ':') : NULL;
    const char *command = key ? strchr(key + 1, ':') : NULL;
    if (!command)
        return false;
    *family = (struct family){(int32_t)digits_read(text), (int32_t)digits_read(tracer + 1), 0,
                              command + 1};
    while (++key < command)
        family->key = family->key << 4 | (uint64_t)(*key <= '9' ? *key - '0' : *key - 'a' + 10);
    return true;
}

bool family_has_self(const struct family *family) {
    struct identity at = {.parent_pid = getpid()};
    while (at.parent_pid > 0 && identity_of(at.parent_pid, &at))
        if (at.pid == family->root)
            return key_of(&at) == family->key;
    return false;
}
