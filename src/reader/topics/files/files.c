#include "reader/topics/files/files.h"

#include "reader/profile/absent.h"
#include "reader/table/units.h"
#include "store/optional.h"

#include <string.h>

enum {
    MOST_FILES = 2000 /* Unless the table is asked for. */
};

struct files {
    struct table *table;
    struct file_row rank; /* The sums of the one that is being added. */
};

#define ROW(field) .at = offsetof(struct file_row, field)
#define CALLS(key, title, help, call, more)                                                        \
    COLUMN(key, title, UNIT_COUNT, help, MERGE_SUM, ROW(calls[call]), ADDS | (more))

static GETTER(get_bandwidth) {
    const struct file_row *file = at->record;
    double ns = (double)file->ns[IO_READ] + (double)file->ns[IO_WRITE] + (double)file->ns[IO_SYNC];
    double bytes = (double)file->bytes[IO_READ] + (double)file->bytes[IO_WRITE];
    return ns > 0 && bytes > 0 ? cell_real(1e9 * bytes / ns) : (struct cell){0};
}

static GETTER(get_ranks) {
    const struct file_row *file = at->record;
    int64_t known = 0;
    FOR_EACH (range, file->ranks)
        known += range->last - range->first + 1;
    return cell_text(known && known == file->rank_count
                         ? ranges_list(at->table->schema->arena, &file->ranks)
                         : NULL);
}

static column_list columns(struct arena *arena) {
    struct column all[] = {
        {"path", NULL, UNIT_TEXT, "The file, or with a last slash others of that folder",
         .flags = IDENTIFIES, .get = get_name},
        {"total_ns", "time", UNIT_TIME, "The time in all its calls", MERGE_SUM, ROW(total_ns),
         ADDS},
        CALLS("reads", "reads", "Calls that read it", IO_READ, SPARSE),
        {"read_bytes", "read", UNIT_BYTES, "Their bytes", MERGE_SUM, ROW(bytes[IO_READ]),
         ADDS | SPARSE},
        CALLS("writes", "writes", "Calls that wrote it", IO_WRITE, SPARSE),
        {"write_bytes", "written", UNIT_BYTES, "Their bytes", MERGE_SUM, ROW(bytes[IO_WRITE]),
         ADDS | SPARSE},
        {"bandwidth", "bandwidth", UNIT_BYTE_RATE,
         "Those bytes, over the time of reads, writes and syncs", .flags = MINOR,
         .get = get_bandwidth},
        CALLS("opens", "opens", "How often it was opened", IO_OPEN, SPARSE | MINOR),
        CALLS("syncs", "syncs", "Calls such as fsync", IO_SYNC, SPARSE | MINOR),
        CALLS("seeks", "seeks", "Calls of lseek", IO_SEEK, SPARSE | MINOR),
        CALLS("metadata_calls", "other", "Calls such as stat, close and unlink", IO_METADATA,
              SPARSE | MINOR),
        {"rank_count", NULL, UNIT_COUNT, "How many ranks used it", MERGE_SUM, ROW(rank_count)},
        {"ranks", "ranks", UNIT_TEXT, "Those ranks", .flags = RANGES | OPTIONAL, .get = get_ranks},
        {.merge = MERGE_MAX, ROW(most_written)},
        {.merge = MERGE_WITH_MAX, ROW(writer)},
        {.merge = MERGE_WITH_MAX, ROW(writer_ns)},
    };
    return COLUMNS(arena, all);
}

static const struct schema schema =
    TABLE("files", "file", "Each file's calls, bytes and time", columns, struct file_row,
          .sort = "total_ns", .total = "total_ns", .compared = COMPARED_UNJUDGED, .json = "files",
          .tab = "Files", .shown = 5, .fold = 10000, .widest = 36);

static void plan(struct report *report, void *state) {
    static const char *const times[IO_CALLS] = {"read_ns", "write_ns", "open_ns",
                                                "sync_ns", "seek_ns",  "metadata_ns"};
    static const char *const sizes[SIZE_CLASSES] = {"under_64",  "under_512",  "under_4k",
                                                    "under_32k", "under_256k", "under_2m",
                                                    "under_16m", "larger"};
    struct table *table = ((struct files *)state)->table = report_add(report, &schema);
    table->schema->most = report_chose(report, schema.name) ? 0 : MOST_FILES;
    for (size_t i = 0; i < IO_CALLS; i++) {
        schema_add(table->schema,
                   (struct column){times[i], NULL, UNIT_TIME, "The time in those calls", MERGE_SUM,
                                   ROW(ns) + i * sizeof(int64_t)});
        schema_add(table->schema,
                   (struct column){.merge = MERGE_MAX, ROW(most_ns) + i * sizeof(int64_t)});
    }
    for (size_t i = 0; i < 2 * (size_t)SIZE_CLASSES; i++)
        schema_add(table->schema,
                   (struct column){sizes[i % SIZE_CLASSES], NULL, UNIT_COUNT,
                                   "Calls of so many bytes", MERGE_SUM,
                                   ROW(sizes) + i * sizeof(int64_t),
                                   .group = i < SIZE_CLASSES ? "read_sizes" : "write_sizes"});
    if (report->profile->ranks == 1)
        schema_column(table->schema, "ranks")->title = NULL;
}

static struct file_row row_of(const struct loaded *loaded, const struct file_figures *figures) {
    struct file_row row = {0};
    for (size_t call = 0; call < IO_CALLS; call++) {
        row.ns[call] = row.most_ns[call] = loaded_ns(loaded, (double)figures->ticks[call]);
        row.total_ns = capped_sum(row.total_ns, row.ns[call]);
        row.calls[call] = capped_count(figures->calls[call]);
    }
    for (size_t call = IO_READ; call <= IO_WRITE; call++) {
        row.bytes[call] = capped_count(figures->bytes[call]);
        for (size_t i = 0; i < SIZE_CLASSES; i++) {
            row.sizes[call][i] = capped_count(figures->sizes[call][i]);
            row.calls[call] = capped_sum(row.calls[call], row.sizes[call][i]);
        }
    }
    return row;
}

static void add_process(struct report *report, void *state, struct loaded *loaded) {
    struct files *files = state;
    const struct image *image = loaded->image;
    uint32_t rank = loaded->source->rank;
    FOR_EACH (optional, image->optionals) {
        struct file_record record;
        if (optional->type != RECORD_FILE)
            continue;
        optional_copy(image, optional, &record, sizeof record);
        const char *path = optional->span.bytes + sizeof record;
        if (!memchr(path, 0, optional->span.size - sizeof record))
            optional_damaged(image, optional, "a file's path has no end");
        if (record.generation != image->header.generation)
            continue;
        struct file_row row = row_of(loaded, &record.figures);
        record_merge(files->table->schema, &files->rank, &row, sizeof row);
        uint32_t index = table_add(files->table, 0,
                                   texts_add(report->arena, &report->profile->names, path), &row);
        struct file_row *sum = table_record(files->table, index);
        if (!sum->ranks.count || sum->ranks.items[sum->ranks.count - 1].last != rank) {
            ranges_add(report->arena, &sum->ranks, rank, rank);
            sum->rank_count++;
        }
    }
}

static void end_rank(struct report *report, void *state, uint32_t rank) {
    (void)report;
    struct files *files = state;
    struct file_row *own = &files->rank;
    own->most_written = own->bytes[IO_WRITE];
    own->writer = rank;
    own->writer_ns = capped_sum(own->ns[IO_WRITE], own->ns[IO_SYNC]);
    record_merge(files->table->schema, files->table->records, own, sizeof *own);
    *own = (struct file_row){0};
}

static void find(struct report *report, void *state) {
    files_find(report, ((struct files *)state)->table);
}

static void describe(struct report *report, void *state) {
    struct table *table = ((struct files *)state)->table;
    const struct file_row *all = table_record(table, 0);
    if (table_has_rows(table))
        NOTE(report->arena, table->heading, PAINT_BOLD, "files: %s read and %s written, in %s",
             BYTES(all->bytes[IO_READ]), BYTES(all->bytes[IO_WRITE]), TIME(all->total_ns));
}

const struct topic files_topic =
    TOPIC(sizeof(struct files), plan, add_process, end_rank, .find = find, describe);
