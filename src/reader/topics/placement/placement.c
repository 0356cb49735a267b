#include "reader/topics/placement/placement.h"

#include "base/hash.h"
#include "reader/profile/absent.h"
#include "store/optional.h"

enum {
    MOST_THREADS = 1000 /* Unless their table is asked for. */
};

struct place {
    int64_t rank;
    int64_t pid;
    int64_t tid;
    const char *host;
    const char *allowed;
    int64_t cpu;
    int64_t core;
    int64_t numa_node;
    int64_t migrations;
    int64_t cpu_ns;
    int64_t ready_ns;
    double quota;
};

#define PLACE(field) .at = offsetof(struct place, field)

static column_list columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("The thread"),
        {"rank", "rank", UNIT_ID, "Its rank", PLACE(rank), IDENTIFIES},
        {"pid", NULL, UNIT_ID, "Its process id", PLACE(pid), IDENTIFIES},
        {"tid", "tid", UNIT_ID, "Its id", PLACE(tid), IDENTIFIES},
        {"host", "host", UNIT_TEXT, "Its machine", PLACE(host), MINOR},
        {"allowed_cpus", "allowed", UNIT_TEXT, "The CPUs that it may run on", PLACE(allowed),
         RANGES},
        {"cpu", "cpu", UNIT_ID, "The one that it was last seen on", PLACE(cpu)},
        {"core", "core", UNIT_ID, "The lowest CPU of that core", PLACE(core), MINOR},
        {"numa_node", "node", UNIT_ID, "Its NUMA node", PLACE(numa_node)},
        {"migrations", "migrations", UNIT_COUNT, "Its moves to another CPU", PLACE(migrations)},
        {"cpu_ns", "on a CPU", UNIT_TIME, "Its time on a CPU", PLACE(cpu_ns), ADDS},
        {"ready_ns", "CPU wait", UNIT_TIME, "Its time waiting for one", PLACE(ready_ns), ADDS},
        {"cpu_quota", "quota", UNIT_NUMBER, "The CPUs' worth of time that its cgroup may use",
         PLACE(quota), REAL | OPTIONAL, .format = "%.2f"},
    };
    return COLUMNS(arena, all);
}

static const struct schema schema = TABLE(
    "placement", "thread", "Where each working thread ran", columns, struct place,
    .sort = "ready_ns", .total = "cpu_ns", .unique = true, .json = "placement", .tab = "Placement");

static void plan(struct report *report, void *state) {
    struct table *table = ((struct placement *)state)->table = report_add(report, &schema);
    table->schema->most = report_chose(report, schema.name) ? 0 : MOST_THREADS;
    if (report->profile->ranks == 1)
        schema_column(table->schema, "rank")->title = NULL;
}

static uint32_t set_of(struct arena *arena, struct placement *placement,
                       const struct place_record *record) {
    uint64_t hash = hash_text((const char *)record->allowed, sizeof record->allowed);
    uint32_t index = map_get(&placement->sets_by_hash, hash);
    if (index != NONE)
        return index;
    struct cpu_set set = {0};
    rank_ranges cpus = {0};
    memcpy(set.words, record->allowed, sizeof set.words);
    for (uint32_t cpu = 0; cpu < MOST_CPUS; cpu++) {
        if (set.words[cpu / 64] >> cpu % 64 & 1) {
            ranges_add(arena, &cpus, cpu, cpu);
            set.count++;
        }
    }
    set.text = ranges_list(arena, &cpus);
    arena_free(cpus.items);
    map_put(arena, &placement->sets_by_hash, hash, index = (uint32_t)placement->sets.count);
    *ARRAY_PUSH(arena, placement->sets) = set;
    return index;
}

static int64_t known(int64_t figure) {
    return figure < 0 ? ABSENT : figure;
}

static uint32_t name_of(struct profile *profile, const char *text, size_t size) {
    char *copy = arena_copy(profile->arena, text, strnlen(text, size));
    uint32_t name = texts_add(profile->arena, &profile->names, copy);
    arena_free(copy);
    return name;
}

static void add_thread(struct report *report, struct placement *placement,
                       const struct loaded *loaded, const struct life_record *life,
                       const struct place_record *record) {
    const struct placed_process *process =
        &placement->processes.items[placement->processes.count - 1];
    struct placed_thread thread = {
        (uint32_t)placement->processes.count - 1, set_of(report->arena, placement, record),
        MAX((double)life->used.user_ns + (double)life->used.system_ns, 0),
        (double)MAX(life->ready_ns, 0)};
    *ARRAY_PUSH(report->arena, placement->threads) = thread;
    struct place place = {process->rank,
                          loaded->image->header.identity.pid,
                          life->tid,
                          process->host,
                          placement->sets.items[thread.allowed].text,
                          known(record->cpu),
                          known(record->core),
                          known(record->numa_node),
                          known(record->migrations),
                          whole_number(thread.cpu_ns),
                          whole_number(thread.ready_ns),
                          process->machine.quota ? process->machine.quota / 1000.0
                                                 : __builtin_nan("")};
    table_add(placement->table, 0, name_of(report->profile, life->name, sizeof life->name), &place);
    struct place *all = table_record(placement->table, 0);
    all->cpu_ns = capped_sum(all->cpu_ns, place.cpu_ns);
}

static struct placed_process process_of(struct profile *profile, const struct loaded *loaded) {
    const struct image *image = loaded->image;
    const struct process_header *header = &image->header;
    uint32_t host = name_of(profile, header->host, sizeof header->host);
    struct placed_process process = {
        header->identity.boot, profile->names.items[host], loaded->source->rank,
        .began_ns =
            (double)(header->watch.image_ns ? header->watch.image_ns : header->first.monotonic_ns),
        (double)header->recent[header->latest].monotonic_ns};
    FOR_EACH (optional, image->optionals)
        if (optional->type == RECORD_MACHINE)
            optional_copy(image, optional, &process.machine, sizeof process.machine);
    return process;
}

static void add_process(struct report *report, void *state, struct loaded *loaded) {
    struct placement *placement = state;
    const struct image *image = loaded->image;
    if (!loaded->source->is_watchers) {
        FOR_EACH (name, image->names)
            placement->uses_openmp |= name_is_openmp(name->text);
        return;
    }
    struct map places = {0};
    FOR_EACH (optional, image->optionals) {
        struct place_record place;
        if (optional->type != RECORD_PLACE)
            continue;
        optional_copy(image, optional, &place, sizeof place);
        map_put(report->arena, &places, place.life, (uint32_t)(optional - image->optionals.items));
    }
    if (places.count)
        *ARRAY_PUSH(report->arena, placement->processes) = process_of(report->profile, loaded);
    FOR_EACH (optional, image->optionals) {
        struct life_record life;
        struct place_record place;
        if (optional->type != RECORD_LIFE)
            continue;
        optional_copy(image, optional, &life, sizeof life);
        uint32_t index = map_get(&places, life.id);
        if (index == NONE || life.generation != image->header.generation)
            continue;
        optional_copy(image, &image->optionals.items[index], &place, sizeof place);
        add_thread(report, placement, loaded, &life, &place);
    }
    map_free(&places);
}

const struct topic placement_topic =
    TOPIC(sizeof(struct placement), plan, add_process, .find = placement_find);
