/* Reads a process's sites, and the times of the calls there. */
#include "reader/topics/samples/samples.h"
#include "reader/topics/sites/open_call.h"
#include "reader/topics/sites/sites.h"
#include "store/optional.h"

#include <string.h>

struct known_site {
    struct mpi_site_record record;
    uint32_t call;
    uint32_t row; /* 0 until it has calls. */
};

struct site_reading {
    struct report *report;
    struct table *table;
    struct loaded *loaded;
    bool adds;
    struct map by_id;
    ARRAY(struct known_site) sites;
    site_calls_list list;
};

static struct call_site place_of(struct report *report, const struct image *image,
                                 const struct mpi_site_record *record) {
    struct call_site site = {.line = ABSENT, .wait_ns = ABSENT};
    for (size_t i = 0; i < AWAITS_KINDS; i++)
        site.waits_ns[i] = ABSENT;
    uint32_t module = map_get(&image->module_ids, record->module);
    if (module == NONE)
        return site;
    struct symbols *symbols = samples_symbols(report);
    uint32_t index = symbols_find(symbols, image, module, record->address);
    const struct code_place *place = &symbols->places.items[index];
    site.function = report->profile->names.items[place->function];
    if (place->file == NONE) {
        site.address = capped_count(record->address);
    } else {
        site.file = symbols->files.items[place->file];
        site.line = place->line;
    }
    return site;
}

static void add(struct site_reading *r, uint32_t id, struct site_calls calls,
                const struct mpi_times_record *exact) {
    uint32_t index = map_get(&r->by_id, id);
    if (index >= r->sites.count)
        return;
    struct known_site *site = &r->sites.items[index];
    if (!site->row) {
        struct call_site place = place_of(r->report, r->loaded->image, &site->record);
        site->row = table_add(r->table, 0, site->call, &place);
    }
    calls.row = site->row;
    calls.call = site->call;
    calls.is_life = site->record.kind == MPI_CALL_LIFE;
    *ARRAY_PUSH(r->report->arena, r->list) = calls;
    const size_t rows[] = {0, site->row};
    for (size_t i = 0; r->adds && i < COUNT_OF(rows); i++) {
        struct call_site *sum = table_record(r->table, rows[i]);
        int64_t ns = whole_number(calls.total_ns);
        sum->calls = capped_sum(sum->calls, capped_count(exact->calls));
        sum->bytes = capped_sum(sum->bytes, capped_count(exact->bytes));
        sum->total_ns = capped_sum(sum->total_ns, ns);
        sum->io_ns = capped_sum(sum->io_ns, calls.awaits == AWAITS_FILE ? ns : 0);
        sum->estimated |= exact->untimed != 0;
    }
}

static void add_times(struct site_reading *r, const struct optional_record *optional) {
    struct mpi_times_record times;
    optional_copy(r->loaded->image, optional, &times, sizeof times);
    if (times.generation != r->loaded->image->header.generation || !times.calls)
        return;
    double timed = (double)times.calls - (double)times.untimed;
    double scale = timed > 0 ? (double)times.calls / timed : 0;
    double tick_ns = scale * r->loaded->ns_per_tick;
    add(r, times.site,
        (struct site_calls){.awaits = times.awaits < AWAITS_KINDS ? times.awaits : AWAITS_NOBODY,
                            times.size_class,
                            times.partner,
                            (double)times.calls,
                            (double)times.moved,
                            tick_ns * (double)times.total,
                            scale * MAX(timed - (double)times.slow_calls, 0),
                            tick_ns * (double)(times.total - MIN(times.slow_total, times.total))},
        &times);
}

static void add_open_call(struct site_reading *r, const struct optional_record *optional) {
    struct open_call call = open_call_of(r->report->profile, r->loaded, optional);
    const struct mpi_partner *first = call.partners;
    if (!call.ns || call.is_polling)
        return;
    struct site_calls calls = {
        .awaits = first->awaits < AWAITS_KINDS ? first->awaits : AWAITS_NOBODY,
        .partner = first->awaits == AWAITS_COLLECTIVE ? first->comm : (uint32_t)first->peer,
        .total_ns = (double)call.ns};
    calls.awaits = call.site.kind == MPI_CALL_IO ? AWAITS_FILE : calls.awaits;
    add(r, call.site.id, calls, &(struct mpi_times_record){0});
}

site_calls_list sites_read(struct report *report, struct table *table, struct loaded *loaded,
                           bool adds) {
    struct site_reading r = {report, table, loaded, .adds = adds};
    const struct image *image = loaded->image;
    FOR_EACH (optional, image->optionals) {
        struct known_site site = {0};
        if (optional->type != RECORD_MPI_SITE)
            continue;
        optional_copy(image, optional, &site.record, sizeof site.record);
        uint32_t name = optional_name(image, optional, site.record.name);
        if (name == NONE)
            continue;
        site.call = profile_text(report->profile, loaded, name);
        map_put(report->arena, &r.by_id, site.record.id, (uint32_t)r.sites.count);
        *ARRAY_PUSH(report->arena, r.sites) = site;
    }
    FOR_EACH (optional, image->optionals) {
        if (optional->type == RECORD_MPI_TIMES)
            add_times(&r, optional);
        else if (optional->type == RECORD_MPI_THREAD)
            add_open_call(&r, optional);
    }
    map_free(&r.by_id);
    arena_free(r.sites.items);
    return r.list;
}
