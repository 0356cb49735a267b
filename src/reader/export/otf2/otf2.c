/* A trace as OTF2, which Vampir and Scalasca read, written through the OTF2 library. */
#include "reader/export/otf2/archive.h"

#include "reader/export/roster.h"
#include "reader/export/walk.h"

#include <errno.h>

enum {
    MOST_RANKS = 1 << 24
};

struct writing {
    struct archive *archive;
    struct roster roster;
};

struct lane {
    OTF2_EvtWriter *writer;
    uint32_t location;
    uint32_t entered; /* The name of its latest call. */
    uint64_t time_ns;
};

static struct communicator *communicator_of(struct archive *archive, const struct event *event) {
    bool is_collective = event->way == EXTENSION_COLLECTIVE;
    struct map *numbers = &archive->communicator_of_number[is_collective];
    uint32_t index = event->message->comm ? map_get(numbers, event->message->comm) : 0;
    if (index == NONE) {
        map_put(archive->arena, numbers, event->message->comm,
                index = (uint32_t)archive->communicators.count);
        ARRAY_PUSH(archive->arena, archive->communicators)->has_collectives = is_collective;
    }
    return &archive->communicators.items[index];
}

/* A root is named by its place in the communicator, so the members must be known beforehand. */
static void note_member(void *data, const struct event *event) {
    struct archive *archive = data;
    if (event->kind != EVENT_MESSAGE || event->way != EXTENSION_COLLECTIVE)
        return;
    struct communicator *communicator = communicator_of(archive, event);
    if (map_get(&communicator->places, event->track->rank) != NONE)
        return;
    map_put(archive->arena, &communicator->places, event->track->rank,
            (uint32_t)communicator->members.count);
    *ARRAY_PUSH(archive->arena, communicator->members) = event->track->rank;
}

static uint32_t *rank_location(struct archive *archive, uint32_t rank) {
    if (rank >= MOST_RANKS)
        arena_fail(archive->arena, E2BIG, "the trace names rank %u, and is damaged", rank);
    archive->rank_locations.count = MAX(archive->rank_locations.count, rank + 1);
    ARRAY_RESERVE(archive->arena, archive->rank_locations, archive->rank_locations.count);
    return &archive->rank_locations.items[rank];
}

static struct lane open_lane(struct archive *archive, const char *name, bool is_thread) {
    uint32_t id = (uint32_t)archive->locations.count;
    *ARRAY_PUSH(archive->arena, archive->locations) =
        (struct location){name, (uint32_t)archive->processes.count - 1, .is_thread = is_thread};
    struct lane lane = {OTF2_Archive_GetEvtWriter(archive->handle, id), .location = id};
    archive_check(archive, lane.writer);
    return lane;
}

static void close_lane(struct archive *archive, const struct lane *lane) {
    archive->last_ns = MAX(archive->last_ns, lane->time_ns);
    CHECKED(archive, OTF2_EvtWriter_GetNumberOfEvents(
                         lane->writer, &archive->locations.items[lane->location].events));
    CHECKED(archive, OTF2_Archive_CloseEvtWriter(archive->handle, lane->writer));
}

static void add_process(struct archive *archive, const char *name, const char *host) {
    *ARRAY_PUSH(archive->arena, archive->processes) =
        (struct location_group){name, texts_add(archive->arena, &archive->hosts, host)};
}

static void put_track(struct writing *writing, struct track *track) {
    struct archive *archive = writing->archive;
    const char *name = arena_format(archive->arena, "%s", track->name);
    struct lane *lane = track->data;
    if (lane) {
        archive->locations.items[lane->location].name = name;
        return;
    }
    if (roster_add_process(&writing->roster, track))
        add_process(archive, roster_process_title(&writing->roster, track), track->host);
    track->data = lane = arena_alloc(archive->arena, 1, sizeof *lane);
    *lane = open_lane(archive, name, track->tid);
}

static uint32_t region_of(struct archive *archive, uint32_t name) {
    uint32_t region = map_get(&archive->region_of_name, name);
    if (region == NONE) {
        map_put(archive->arena, &archive->region_of_name, name,
                region = (uint32_t)archive->regions.count);
        *ARRAY_PUSH(archive->arena, archive->regions) = name;
    }
    return region;
}

/* takt has one number for the bytes, so a call that both sends and receives has it on both sides.
 */
static void put_collective(struct archive *archive, const struct lane *lane,
                           const struct event *event, uint64_t began_ns) {
    const struct message_event *message = event->message;
    const struct communicator *communicator = communicator_of(archive, event);
    OTF2_CollectiveOp operation;
    OTF2_RegionRole role;
    if (!collective_of(archive->exporter->profile->names.items[lane->entered], &operation, &role))
        return;
    bool is_root = message->peer == (int32_t)event->track->rank;
    bool sends = role != (is_root ? OTF2_REGION_ROLE_COLL_ALL2ONE : OTF2_REGION_ROLE_COLL_ONE2ALL);
    bool receives =
        role != (is_root ? OTF2_REGION_ROLE_COLL_ONE2ALL : OTF2_REGION_ROLE_COLL_ALL2ONE);
    uint32_t root = message->peer < 0 ? OTF2_UNDEFINED_UINT32
                    : message->comm   ? map_get(&communicator->places, (uint32_t)message->peer)
                                      : (uint32_t)message->peer;
    CHECKED(archive, OTF2_EvtWriter_MpiCollectiveBegin(lane->writer, NULL, began_ns));
    CHECKED(archive,
            OTF2_EvtWriter_MpiCollectiveEnd(lane->writer, NULL, lane->time_ns, operation,
                                            (uint32_t)(communicator - archive->communicators.items),
                                            root, sends ? (uint64_t)message->bytes : 0,
                                            receives ? (uint64_t)message->bytes : 0));
}

static void put_transfer(struct archive *archive, const struct lane *lane,
                         const struct event *event, uint64_t earlier_ns) {
    const struct message_event *message = event->message;
    uint32_t *own = rank_location(archive, event->track->rank);
    if (!*own || event->track->tid == event->track->pid)
        *own = lane->location + 1;
    if (message->peer >= 0)
        rank_location(archive, (uint32_t)message->peer);
    if (event->way == EXTENSION_COLLECTIVE) {
        put_collective(archive, lane, event, earlier_ns);
        return;
    }
    const struct communicator *communicator = communicator_of(archive, event);
    CHECKED(archive,
            (event->way == EXTENSION_SEND ? OTF2_EvtWriter_MpiSend : OTF2_EvtWriter_MpiRecv)(
                lane->writer, NULL, lane->time_ns, (uint32_t)message->peer,
                (uint32_t)(communicator - archive->communicators.items),
                (uint32_t)message_tag(message), (uint64_t)message->bytes));
}

static void put_event(void *data, const struct event *event) {
    struct archive *archive = ((struct writing *)data)->archive;
    struct lane *lane = event->track->data;
    if (event->kind == EVENT_TRACK) {
        put_track(data, event->track);
    } else if (event->kind == EVENT_TRACK_END) {
        close_lane(archive, lane);
        arena_free(lane);
    } else if (event->kind == EVENT_BEGIN || event->kind == EVENT_END ||
               event->kind == EVENT_MESSAGE) {
        uint64_t earlier_ns = lane->time_ns;
        lane->time_ns = MAX(earlier_ns, (uint64_t)MAX(event->time_ns, 0));
        lane->entered = event->kind == EVENT_BEGIN ? event->name : lane->entered;
        if (event->kind == EVENT_MESSAGE)
            put_transfer(archive, lane, event, earlier_ns);
        else
            CHECKED(archive,
                    (event->kind == EVENT_BEGIN ? OTF2_EvtWriter_Enter : OTF2_EvtWriter_Leave)(
                        lane->writer, NULL, lane->time_ns, region_of(archive, event->name)));
    }
}

static void add_silent_ranks(struct archive *archive) {
    FOR_EACH (location, archive->rank_locations) {
        if (*location)
            continue;
        add_process(
            archive,
            arena_format(archive->arena, "rank %td", location - archive->rank_locations.items),
            "(not known)");
        struct lane lane = open_lane(archive, "(no messages)", true);
        close_lane(archive, &lane);
        *location = lane.location + 1;
    }
}

void export_otf2(struct exporter *exporter) {
    struct arena *arena = exporter->arena;
    struct archive archive = {arena, .exporter = exporter};
    archive_open(&archive);
    ARRAY_PUSH(arena, archive.communicators)->has_collectives = false; /* The world. */
    if (exporter->profile->has_sites)
        timeline_walk(exporter->profile, &exporter->selection,
                      &(struct visitor){note_member, .data = &archive, .messages = true});
    export_walk(exporter, put_event, &(struct writing){&archive, roster_new(exporter)});
    add_silent_ranks(&archive);
    CHECKED(&archive, OTF2_Archive_CloseEvtFiles(archive.handle));
    archive_define(&archive);
    OTF2_Archive *handle = archive.handle;
    archive.handle = NULL; /* Even a failed close frees it. */
    CHECKED(&archive, OTF2_Archive_Close(handle));
}
