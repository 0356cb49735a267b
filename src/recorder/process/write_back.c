#include "recorder/process/write_back.h"

#include "base/os/private_fds.h"
#include "base/text.h"
#include "recorder/process/process.h"
#include "recorder/process/warn.h"
#include "store/files/folder.h"
#include "store/files/pack.h"
#include "store/files/stage.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The child of a vfork shares this memory, but is another process. */
static bool has_file(void) {
    const struct process_header *header = process_header();
    return header && header->identity.pid == getpid() && *process->store.path && !process->packed;
}

/* Needs the copy lock. */
static void copy(bool last) {
    struct store *store = &process->store;
    process_anchor();
    int error = stage_copy(store->path, store->spans, ACQUIRE(store->span_count), &store->inode,
                           &process->trace_lock);
    if (error && !process->copy_error) {
        char shown[256];
        say("cannot copy the data of process %d to '%s': %s", getpid(),
            text_escape(recorder.folder, shown, sizeof shown), error_text(-error));
    }
    process->copy_error = error;
    /* If the copy failed, `takt compress` can still fetch the node's file. */
    if (last && !error && store->on_node) {
        STORE(store->on_node, false);
        unlink(store->header->staged);
    }
}

static void copy_if_staged(bool ending, bool last) {
    if (!recorder.staging || !has_file())
        return;
    struct signal_guard guard;
    signal_guard_lock(&guard, &process->copy_lock);
    /* A copy that exit or exec cut short would leave its draft behind. */
    if (!process->packed && (ending || LOAD(process->store.header->state) == PROCESS_RUNNING))
        copy(last);
    signal_guard_unlock(&guard, &process->copy_lock);
}

void write_back(bool last) {
    copy_if_staged(last, last);
}

void write_back_before_exec(void) {
    copy_if_staged(true, false);
}

struct visit {
    pid_t pid;
    void (*visit)(const char *path);
};

static int visit_each(void *data) {
    const struct visit *visit = data;
    struct utsname system = {0};
    uname(&system);
    char *path = pages_get(PATH_MAX); /* Not on the stack, which may be a small one for signals. */
    for (uint32_t image = 1; path; image++) {
        char name[MEMBER_SIZE];
        store_file_name(name, system.nodename, visit->pid, image);
        if (folder_path(path, recorder.folder, name) != 0 || access(path, F_OK) != 0)
            break;
        visit->visit(path);
    }
    pages_put(path, PATH_MAX);
    return 0;
}

/* Visits the files of a process of this node, of which each exec has left one. */
static void visit_files_of(pid_t pid, void (*visit)(const char *path)) {
    if (recorder.staging)
        with_private_fds(visit_each, &(struct visit){pid, visit});
}

static bool read_header(const char *path, struct process_header *header) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    ssize_t got = pread(fd, header, sizeof *header, 0);
    close(fd);
    return got == sizeof *header;
}

static void delete_if_replaced(const char *path) {
    struct process_header header;
    int fd =
        read_header(path, &header) && header.state == PROCESS_REPLACED ? stage_open(&header) : -1;
    if (fd < 0)
        return;
    close(fd);
    unlink(header.staged);
}

void write_back_after_exec(void) {
    visit_files_of(getpid(), delete_if_replaced);
}

static void recover(const char *path) {
    stage_recover(path);
}

void write_back_for_child(pid_t child) {
    visit_files_of(child, recover);
}

void write_back_before_death(void) {
    if (!has_file())
        return;
    lock_take(&process->copy_lock);
    STORE(process->store.header->last_copy, true);
    if (!process->packed)
        copy(true);
}

/* A trace could take minutes to copy, and is compressed first, so `takt compress` packs those. */
static bool packs_itself(void) {
    return *recorder.folder && !recorder.supervised && LOAD(recorder.ranks) > 1 &&
           recorder.settings.pack_ranks && !recorder.settings.trace;
}

bool write_back_is_due(void) {
    return recorder.staging || packs_itself();
}

/* The name of one of this process id's files, of which each exec has left one. */
static const char *image_name(char name[MEMBER_SIZE], long image) {
    const char *own = basename(process->store.path);
    snprintf(name, MEMBER_SIZE, "%.*s%ld" PROCESS_SUFFIX, (int)(strrchr(own, '-') + 1 - own), own,
             image);
    return name;
}

/* In another container, a running process can have the same id. */
static bool was_replaced(struct packer *packer, const char *name) {
    struct process_header header;
    return folder_path(packer->path, recorder.folder, name) == 0 &&
           read_header(packer->path, &header) && header.state == PROCESS_REPLACED;
}

/* Whatever fails, the loose files stay and are read as well. */
static int pack(void *data) {
    struct packer *packer = data;
    const struct store *store = &process->store;
    struct stat status;
    if (lstat(store->path, &status) != 0 || status.st_ino != store->inode ||
        pack_begin(packer, recorder.folder, basename(store->path), false) != 0)
        return 0;
    char name[MEMBER_SIZE];
    long own = strtol(strrchr(store->path, '-') + 1, NULL, 10);
    long first = own;
    while (first > 1 && was_replaced(packer, image_name(name, first - 1)))
        first--;
    long next = first;
    while (next <= own && pack_add(packer, image_name(name, next), true) == 0)
        next++;
    if (pack_commit(packer) != 0)
        return 0;
    process->packed = next > own;
    while (first < next)
        pack_remove_loose(packer, image_name(name, first++));
    return 0;
}

void write_back_at_exit(void) {
    write_back(true);
    if (!packs_itself() || !has_file())
        return;
    struct signal_guard guard;
    signal_guard_lock(&guard, &process->copy_lock);
    struct packer *packer = process->copy_error ? NULL : pages_get(sizeof *packer);
    if (packer)
        with_private_fds(pack, packer);
    pages_put(packer, sizeof *packer);
    signal_guard_unlock(&guard, &process->copy_lock);
}
