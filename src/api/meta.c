/* The labels that a program gives its run. */
#include "api/call.h"
#include "recorder/process/process.h"
#include "store/write/description.h"

#include <errno.h>
#include <string.h>
#include <takt/control.h>

/* Needs the lock. Returns 0 or an errno. */
static int store_label(const struct label *label) {
    static struct description_record *records[MOST_LABELS];
    if (!process_open())
        return ENOMEM;
    for (size_t i = 0; i < process->label_count; i++) {
        if (strcmp(records[i]->label.key, label->key) == 0) {
            records[i]->label = *label;
            return 0;
        }
    }
    if (process->label_count == MOST_LABELS)
        return E2BIG;
    struct description_record *record =
        description_add(&process->store, &process->chunks, DESCRIBES_PROGRAM_LABEL, label);
    if (record)
        records[process->label_count++] = record;
    return record ? 0 : ENOSPC;
}

int takt_meta_set(const char *key, const char *value) {
    struct label label;
    if (!key || !value || !label_make(&label, key, strlen(key), value, strlen(value)))
        return api_fail(EINVAL, "a label needs " LABEL_RULE);
    if (!recorder_start())
        return api_fail(EAGAIN, "takt cannot be used from this call");
    struct signal_guard guard;
    process_lock(&guard);
    int error = store_label(&label);
    process_unlock(&guard);
    return error ? api_fail(error, error == E2BIG ? "a process can set at most 64 labels"
                                                  : "there is no room for the label")
                 : 0;
}
