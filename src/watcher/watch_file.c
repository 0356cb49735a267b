#include "watcher/watch_file.h"

#include "base/hash.h"
#include "base/os/proc.h"
#include "base/system.h"
#include "base/text.h"
#include "store/files/stage.h"
#include "store/write/description.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_NAMES = 256,
    MOST_SEPARATE = 256, /* Further records are shared by threads that run one after another. */
    SECOND_NS = 1000000000,
};

static void take_rank(struct process_header *header, const struct process_header *from) {
    header->rank = LOAD(from->rank);
    header->ranks = LOAD(from->ranks);
    header->world = from->world;
    header->spawn = from->spawn;
}

struct watch_file *watch_file_open(struct run *run, const struct identity *identity,
                                   const struct process_header *ranked, int memory_fd) {
    struct watch_file *file = calloc(1, sizeof *file);
    if (!file)
        return NULL;
    struct anchor now = clock_anchor(CLOCK_KIND_MONOTONIC);
    struct process_header header = {
        .identity = *identity,
        .rank = -1,
        .state = PROCESS_EXITED,
        .clock = CLOCK_KIND_MONOTONIC,
        .first = now,
        .recent = {now},
        .began_ticks = now.ticks,
        .sampling = {.period_ns = 1000000000 / run->settings->sample_rate, .whole_run = true},
        .watch.watcher = run->watcher,
        .coverage.kind = COVERAGE_OUTSIDE};
    text_copy(header.host, sizeof header.host, run->host);
    if (ranked)
        take_rank(&header, ranked);
    if (ranked && identity_same(&ranked->identity, identity))
        header.generation = LOAD(ranked->generation);
    file->run = run;
    file->began_ns = file->checked_ns = now.monotonic_ns;
    file->store.stage = run->staging ? run->stage : NULL;
    file->store.images = run->files;
    file->target =
        (struct target){identity->pid,
                        &file->store,
                        &file->chunks,
                        &file->lock,
                        .most_entries = run->settings->max_stacks,
                        &file->ranges,
                        memory_fd,
                        .history = {&file->store, &file->chunks, .origin_ns = run->began_ns}};
    if (store_open(&file->store, run->folder, &header) != 0) {
        free(file);
        return NULL;
    }
    run->files = file->store.images;
    char path[PROC_PATH_SIZE];
    description_add_labels(&file->store, &file->chunks, run->settings->meta);
    description_add_cpu(&file->store, &file->chunks);
    description_add_compilers(&file->store, &file->chunks, proc_path(path, identity->pid, "/exe"));
    return file;
}

static int copy_if_staged(struct watch_file *file) {
    struct store *store = &file->store;
    return store->stage
               ? stage_copy(store->path, store->spans, store->span_count, &store->inode, NULL)
               : 0;
}

void watch_file_close(struct watch_file *file) {
    /* If the copy fails, `takt compress` can still fetch the node's file. */
    if (copy_if_staged(file) == 0 && file->store.on_node)
        unlink(file->store.header->staged);
    for (size_t i = 0; i < file->store.span_count; i++)
        pages_put(file->store.spans[i].bytes, file->store.spans[i].size);
    code_free(&file->target);
    registry_free(&file->stacks.entries);
    registry_free(&file->names);
    registry_free(&file->places);
    free((void *)file->ended);
    free(file);
}

bool watch_file_follow(struct watch_file *file, const struct process_header *own) {
    struct process_header *header = file->store.header;
    int64_t now_ns = own ? 0 : clock_ns(CLOCK_MONOTONIC);
    if (own ? file->unloads != LOAD(own->unloads) : now_ns - file->checked_ns > SECOND_NS) {
        file->unloads = own ? LOAD(own->unloads) : 0;
        file->checked_ns = now_ns;
        code_forget_unmapped(&file->target);
    }
    if (!own)
        return false;
    take_rank(header, own);
    header->watch.image_ns = own->first.monotonic_ns;
    if (header->generation == LOAD(own->generation))
        return false;
    header->generation = LOAD(own->generation);
    header->coverage.seen_ns = 0;
    return true;
}

void watch_file_aim(struct watch_file *file, int32_t tid, bool is_fresh) {
    file->unwinder.thread.tid = tid;
    file->unwinder.skips_python = !is_fresh;
}

void watch_file_add_sample(struct watch_file *file, struct life_record *life,
                           const struct unwinder *unwinder, struct sample sample) {
    struct process_header *header = file->store.header;
    sample.life = life->id;
    enum stack_outcome outcome = stacks_add(&file->stacks, &file->target, unwinder, &sample);
    if (outcome != STACK_ADDED)
        header->incidents[outcome == STACK_DROPPED ? INCIDENT_SAMPLE_DROPPED
                                                   : INCIDENT_TOO_MANY_STACKS] += sample.weight;
    if (outcome != STACK_DROPPED && unwinder) {
        STORE(life->stack, file->stacks.added->id);
        STORE(life->stack_ns, clock_ns(CLOCK_MONOTONIC));
    }
    stacks_add_history(&file->target, file->stacks.added, stacks_key(unwinder, 0),
                       (int64_t)sample.weight * header->sampling.period_ns,
                       clock_ns(CLOCK_MONOTONIC));
    header->coverage.signals += unwinder != NULL;
    header->coverage.seen_ns += (int64_t)sample.weight * header->sampling.period_ns;
}

void watch_file_touch(struct watch_file *file) {
    struct process_header *header = file->store.header;
    uint32_t next = !header->latest;
    header->recent[next] = clock_anchor(CLOCK_KIND_MONOTONIC);
    PUBLISH(header->latest, next);
    int64_t now_ns = header->recent[next].monotonic_ns;
    if (now_ns < file->copy_due_ns)
        return;
    file->copy_due_ns =
        now_ns + MIN(MAX(now_ns - file->began_ns, SECOND_NS), file->run->settings->stage_interval);
    copy_if_staged(file);
}

static struct life_record *take_ended(struct watch_file *file, uint32_t same_as) {
    uint32_t generation = file->store.header->generation;
    for (size_t i = file->ended_count; i-- > 0;) {
        struct life_record *record = file->ended[i];
        if (record->generation != generation)
            *record =
                (struct life_record){record->record, record->id, generation, .same_as = same_as};
        else if (record->same_as != same_as || (!same_as && file->life_count < MOST_SEPARATE))
            continue;
        file->ended[i] = file->ended[--file->ended_count];
        return record;
    }
    return NULL;
}

static struct life_record *add_life(struct watch_file *file, uint32_t same_as) {
    struct life_record **ended =
        reallocarray((void *)file->ended, file->life_count + 1, sizeof(struct life_record *));
    file->ended = ended ? ended : file->ended;
    struct life_record *record = ended
                                     ? store_reserve(&file->store, &file->chunks,
                                                     (enum record_type)RECORD_LIFE, sizeof *record)
                                     : NULL;
    if (!record)
        return NULL;
    record->id = ++file->life_count;
    record->generation = file->store.header->generation;
    record->same_as = same_as;
    chunks_publish(&file->chunks);
    return record;
}

struct life_record *watch_file_begin_life(struct watch_file *file, int32_t tid, uint32_t same_as,
                                          int64_t born_ns) {
    struct life_record *record = take_ended(file, same_as);
    if (!record && !(record = add_life(file, same_as)))
        return NULL;
    STORE(record->tid, tid);
    STORE(record->stack, 0);
    STORE(record->threads, record->threads + 1);
    STORE(record->born_ns, born_ns);
    return record;
}

void watch_file_end_life(struct watch_file *file, struct life_record *record, int64_t ended_ns) {
    int64_t lived_ns = MAX(ended_ns - record->born_ns, 0);
    STORE(record->born_ns, 0);
    STORE(record->lived_ns, record->lived_ns + lived_ns);
    if (file->store.header->is_alone)
        file->store.header->sampling.lived_ns += lived_ns;
    file->ended[file->ended_count++] = record;
}

uint32_t watch_file_name(struct watch_file *file, const char *text) {
    size_t length = strlen(text);
    uint64_t key = hash_text(text, length) | 1;
    struct name_record *name = registry_get(&file->names, key);
    if (name || file->name_count == MOST_NAMES)
        return name ? name->id : 0;
    name = store_reserve(&file->store, &file->chunks, RECORD_NAME, sizeof *name + length + 1);
    if (!name)
        return 0;
    name->id = ++file->name_count;
    memcpy(name->text, text, length + 1);
    chunks_publish(&file->chunks);
    registry_put(&file->names, key, name);
    return name->id;
}
