/* How busy each GPU was, and which ranks used it. */
#include "reader/profile/absent.h"
#include "reader/table/names.h"
#include "reader/table/units.h"
#include "reader/table/view.h"
#include "reader/topics/gpu/gpu.h"
#include "store/gpu.h"
#include "store/optional.h"

#include <inttypes.h>
#include <string.h>

enum {
    WIDEST_HOST = 32,
    SHORT_UUID = 12,
    MOST_DESCRIBED = 8
};

/* A rank on a GPU. Its row has the name of the GPU's. */
struct user {
    int64_t rank;
    const char *host;
    int64_t id;
    int64_t busy_ns;
};

#define DEVICE(field) .at = offsetof(struct device, field)
#define USER(field) .at = offsetof(struct user, field)

const char *gpu_named(const struct table *devices, const struct device *device) {
    struct arena *arena = devices->schema->arena;
    if (devices->rows.count <= 2)
        return arena_format(arena, "GPU %" PRId64, device->id);
    const char *host = name_shown(arena, device->host, WIDEST_HOST);
    return device->uuid
               ? arena_format(arena, "%.*s on %s", SHORT_UUID, name_safe(arena, device->uuid), host)
               : arena_format(arena, "GPU %" PRId64 " on %s", device->id, host);
}

static column_list device_columns(struct arena *arena) {
    struct column all[] = {
        {"id", "id", UNIT_ID, "The number that CUDA gives it, or the lowest", MERGE_MIN,
         DEVICE(id)},
        {"host", "host", UNIT_TEXT, "Its machine", MERGE_KEY, DEVICE(host)},
        {"uuid", NULL, UNIT_TEXT, "Its UUID", MERGE_FIRST, DEVICE(uuid), IDENTIFIES},
        {"model", "model", UNIT_TEXT, "Its make", MERGE_FIRST, DEVICE(model), MINOR},
        {"ranks", "ranks", UNIT_TEXT, "The ranks that used it", DEVICE(ranks), RANGES},
        {"processes", "processes", UNIT_COUNT, "The processes that used it", MERGE_SUM,
         DEVICE(processes)},
        {"busy_ns", "busy", UNIT_TIME, "Their time with work running", MERGE_SUM, DEVICE(busy_ns)},
        {"idle_ns", "idle", UNIT_TIME, "The rest, from first work to last", MERGE_SUM,
         DEVICE(idle_ns)},
        {.merge = MERGE_MIN, DEVICE(first_ns)},
        {.merge = MERGE_MAX, DEVICE(last_ns)},
        {.merge = MERGE_SUM, DEVICE(cut_short)},
    };
    return COLUMNS(arena, all);
}

static const struct schema devices_schema =
    TABLE("gpu_devices", "device", "How busy each GPU was", device_columns, struct device,
          .sort = "host,id", .total = "busy_ns", .json = "gpu.devices");

static column_list user_columns(struct arena *arena) {
    struct column all[] = {
        NAME_COLUMN("The GPU's UUID, or else its number"),
        {"rank", "rank", UNIT_ID, "The rank", MERGE_KEY, USER(rank)},
        {"host", "host", UNIT_TEXT, "Their machine", MERGE_KEY, USER(host)},
        {"id", "id", UNIT_ID, "The number that CUDA gives it there", MERGE_MIN, USER(id)},
        {"busy_ns", "busy", UNIT_TIME, "Its time with that rank's work", MERGE_SUM, USER(busy_ns)},
    };
    return COLUMNS(arena, all);
}

static const struct schema users_schema =
    TABLE("gpu_ranks", "device", "The GPUs of each rank", user_columns, struct user, .sort = "rank",
          .total = "busy_ns");

void gpu_devices_plan(struct report *report, struct gpu *gpu) {
    gpu->devices = report_add(report, &devices_schema);
    gpu->users = report_add(report, &users_schema);
}

/* `text` may lack its end. */
static const char *kept(struct profile *profile, char *text, size_t size) {
    text[size - 1] = 0;
    uint32_t name = texts_add(profile->arena, &profile->names, text);
    return profile->names.items[name];
}

static void identify(struct profile *profile, const struct image *image, struct device *device) {
    FOR_EACH (optional, image->optionals) {
        struct gpu_identity_record identity;
        if (optional->type != RECORD_GPU_IDENTITY)
            continue;
        optional_copy(image, optional, &identity, sizeof identity);
        if (identity.device == device->id) {
            device->uuid = kept(profile, identity.uuid, sizeof identity.uuid);
            device->model = kept(profile, identity.model, sizeof identity.model);
        }
    }
}

void gpu_devices_add(const struct gpu_reading *reading) {
    struct profile *profile = reading->report->profile;
    const struct process_header *header = &reading->loaded->image->header;
    struct gpu_device_record record = {0};
    optional_copy(reading->loaded->image, reading->optional, &record,
                  reading->optional->span.size < sizeof record
                      ? offsetof(struct gpu_device_record, first_ns)
                      : sizeof record);
    int64_t busy_ns = capped_count(record.busy_ns);
    int64_t span_ns = capped_count(record.span_ns);
    int64_t first_ns = capped_sum(capped_difference(record.first_ns, header->first.monotonic_ns),
                                  capped_difference(header->first.real_ns, profile->began_ns));
    uint32_t host = texts_add(profile->arena, &profile->names, header->host);
    struct device device = {record.device,
                            profile->names.items[host],
                            .processes = 1,
                            busy_ns,
                            MAX(span_ns - busy_ns, 0),
                            record.first_ns ? first_ns : ABSENT,
                            record.first_ns ? capped_sum(first_ns, span_ns) : ABSENT,
                            .cut_short = header->state == PROCESS_RUNNING && profile->folder};
    identify(profile, reading->loaded->image, &device);
    char number[32];
    snprintf(number, sizeof number, "GPU %" PRIu32, record.device);
    uint32_t name = texts_add(profile->arena, &profile->names, device.uuid ? device.uuid : number);
    table_add(reading->gpu->users, 0, name,
              &(struct user){reading->loaded->source->rank, device.host, device.id, busy_ns});
    table_add(reading->gpu->devices, 0, name, &device);
}

void gpu_devices_finish(struct report *report, struct gpu *gpu) {
    struct arena *arena = report->arena;
    size_t count = gpu->devices->rows.count;
    rank_ranges *ranks = arena_alloc(arena, count, sizeof *ranks);
    struct view view = view_of(gpu->users, false);
    FOR_EACH (line, view.lines) {
        const struct user *user = table_record(gpu->users, line->row);
        uint32_t row =
            table_add(gpu->devices, 0, gpu->users->rows.items[line->row].name,
                      &(struct device){user->id, user->host, .first_ns = ABSENT, ABSENT});
        if (row < count)
            ranges_add(arena, &ranks[row], (uint32_t)user->rank, (uint32_t)user->rank);
    }
    view_free(&view);
    int64_t cut_short = 0;
    for (uint32_t row = 1; row < count; row++) {
        struct device *device = table_record(gpu->devices, row);
        device->ranks = ranges_list(arena, &ranks[row]);
        cut_short |= device->cut_short;
    }
    if (cut_short)
        PROFILE_WARN(report->profile,
                     "GPU work is missing from a process that has not ended normally: what was "
                     "still queued, and what had finished in the last half second");
}

void gpu_devices_describe(struct report *report, struct gpu *gpu, note_list *notes) {
    struct arena *arena = report->arena;
    struct view view = view_of(gpu->devices, false);
    for (size_t i = 0; i < MIN(view.lines.count, MOST_DESCRIBED); i++) {
        const struct device *device = table_record(gpu->devices, view.lines.items[i].row);
        double span_ns = (double)device->busy_ns + (double)device->idle_ns;
        const char *ranks = ranges_named(arena, "rank", device->ranks);
        NOTE(arena, *notes, PAINT_NONE,
             "%s: busy %s, idle %s (%.1f%%) between its first and last work%s",
             gpu_named(gpu->devices, device), TIME(device->busy_ns), TIME(device->idle_ns),
             span_ns > 0 ? percent_of((double)device->idle_ns, span_ns) : 0,
             strpbrk(device->ranks, ",-")
                 ? arena_format(arena, ", summed over %s, which share it", ranks)
             : device->processes > 1
                 ? arena_format(arena, ", summed over %s processes", COUNT(device->processes))
             : report->profile->ranks > 1 ? arena_format(arena, ", for %s", ranks)
                                          : "");
    }
    if (view.lines.count > MOST_DESCRIBED)
        NOTE(arena, *notes, PAINT_DIM, "%s more GPUs: --table gpu_devices",
             COUNT(view.lines.count - MOST_DESCRIBED));
    view_free(&view);
}
