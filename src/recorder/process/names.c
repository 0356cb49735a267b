#include "recorder/process/names.h"
#include "base/format.h"

#include "base/elf/demangle.h"
#include "base/text.h"
#include "recorder/process/state.h"
#include "recorder/process/warn.h"

#include <inttypes.h>

/* A shortened name ends in "...#" and 16 digits of the whole name's hash. */
enum {
    TAIL_LENGTH = 20
};

struct wanted {
    const char *text;
    size_t kept; /* How much of the text is stored. */
    bool shortened;
    enum name_flags flags;
    uint64_t hash;
    uint64_t key;
};

static struct wanted describe(const char *text, enum name_flags flags) {
    size_t length = strlen(text);
    struct wanted wanted = {text, length, .flags = flags, .hash = hash_text(text, length)};
    if (length > (size_t)recorder.settings.max_name) {
        wanted.shortened = true;
        wanted.kept = (size_t)recorder.settings.max_name - TAIL_LENGTH;
        for (int i = 0; i < 3 && (text[wanted.kept] & 0xc0) == 0x80; i++)
            wanted.kept--;
    }
    return wanted;
}

static size_t stored_length(const struct wanted *wanted) {
    return wanted->kept + (wanted->shortened ? TAIL_LENGTH : 0);
}

static const struct name_record *find(struct wanted *wanted) {
    for (uint64_t hash = wanted->flags ? ~wanted->hash : wanted->hash;; hash++) {
        wanted->key = hash | KEY_TEXT;
        const struct name_record *name = registry_get(&process->names, wanted->key);
        if (!name || (name->hash == wanted->hash && name->flags == wanted->flags &&
                      name->length == stored_length(wanted) &&
                      same_bytes(name->text, wanted->text, wanted->kept)))
            return name;
    }
}

const char *name_plain(const struct name_record *name, char *room) {
    if (!(name->flags & NAME_SYMBOL))
        return name->text;
    const char *mark = strchr(name->text, NAMESAKE_MARK);
    if (!mark)
        return demangle(name->text, room);
    char symbol[LONGEST_NAMESAKE];
    text_copy(symbol, MIN((size_t)(mark - name->text) + 1, sizeof symbol), name->text);
    return demangle(symbol, room) == room ? room : memcpy(room, symbol, sizeof symbol);
}

uint64_t name_key(const char *text) {
    struct wanted wanted = describe(text, 0);
    find(&wanted);
    return wanted.key;
}

static const struct name_record *add(const struct wanted *wanted) {
    size_t length = stored_length(wanted);
    struct name_record *name = process_reserve(RECORD_NAME, sizeof *name + length + 1);
    if (!name)
        return NULL;
    name->id = FETCH_ADD(process->name_count, 1) + 1;
    name->flags = wanted->flags;
    name->key = wanted->key;
    name->hash = wanted->hash;
    name->length = length;
    memcpy(name->text, wanted->text, wanted->kept);
    if (wanted->shortened)
        format_text(name->text + wanted->kept, TAIL_LENGTH + 1, "...#%016" PRIx64, wanted->hash);
    chunks_publish(&process->chunks);
    return registry_put(&process->names, name->key, name) ? name : NULL;
}

const struct name_record *name_intern(const char *text, enum name_flags flags) {
    struct wanted wanted = describe(text, flags);
    const struct name_record *name = find(&wanted);
    if (name)
        return name;
    struct signal_guard guard;
    process_lock(&guard);
    name = find(&wanted);
    bool added = !name && (name = add(&wanted));
    process_unlock(&guard);
    if (added && wanted.shortened && incident(INCIDENT_LONG_NAME)) {
        char shown[40];
        warn(INCIDENT_LONG_NAME, "the name '%s' is over %" PRId64 " bytes (TAKT_MAX_NAME)",
             text_escape(text, shown, sizeof shown), recorder.settings.max_name);
    }
    return name;
}

const struct name_record *name_intern_bounded(const char *text, enum name_flags flags) {
    struct wanted wanted = describe(text, flags);
    if (LOAD(process->name_count) < recorder.settings.max_paths || find(&wanted))
        return name_intern(text, flags);
    if (incident(INCIDENT_TOO_MANY_PATHS))
        warn(INCIDENT_TOO_MANY_PATHS, "there are over %" PRId64 " names (TAKT_MAX_PATHS)",
             recorder.settings.max_paths);
    return name_intern("(other)", 0);
}
