/* Perfetto's protobuf trace: track descriptors, and a TrackEvent packet for each event.
 *
 * All packets are on one sequence, so that a name is interned once for the whole file. Their times
 * are absolute, so they need not be in order. */
#include "reader/export/names.h"
#include "reader/export/protobuf.h"
#include "reader/export/roster.h"
#include "reader/export/walk.h"

/* Field numbers, named after their messages in Perfetto's protos/perfetto/trace. */
enum {
    TRACE_PACKET = 1,

    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_INTERNED_DATA = 12,
    PACKET_SEQUENCE_FLAGS = 13,
    PACKET_TRACK_DESCRIPTOR = 60,
    PACKET_FIRST_ON_SEQUENCE = 87,

    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT_UUID = 5,
    TRACK_COUNTER = 8,

    PROCESS_PID = 1,
    PROCESS_NAME = 6,

    THREAD_PID = 1,
    THREAD_TID = 2,
    THREAD_NAME = 5,

    COUNTER_UNIT = 3,

    TRACK_EVENT_ANNOTATIONS = 4,
    TRACK_EVENT_TYPE = 9,
    TRACK_EVENT_NAME_IID = 10,
    TRACK_EVENT_TRACK_UUID = 11,
    TRACK_EVENT_COUNTER_VALUE = 30,
    TRACK_EVENT_FLOW_IDS = 47,
    TRACK_EVENT_TERMINATING_FLOW_IDS = 48,

    ANNOTATION_BOOL_VALUE = 2,
    ANNOTATION_UINT_VALUE = 3,
    ANNOTATION_NAME = 10,

    INTERNED_EVENT_NAMES = 2,

    INTERNED_NAME_IID = 1,
    INTERNED_NAME_TEXT = 2,
};

enum {
    SEQUENCE_ID = 1,
    SEQUENCE_STATE_CLEARED = 1,
    SEQUENCE_NEEDS_STATE = 2,
    COUNTS_THINGS = 2,
    COUNTS_BYTES = 3,
};

enum type {
    TYPE_BEGIN = 1,
    TYPE_END,
    TYPE_INSTANT,
    TYPE_COUNTER,
    TYPES
};

enum {
    EVENT_PACKET_SIZE = 128 /* More than any takes, so each length in it is one byte. */
};

struct perfetto {
    struct arena *arena;
    struct sink *sink;
    const struct profile *profile;
    struct roster roster;
    uint64_t last_uuid;
    struct message trace, packet, outer, inner; /* Each is nested in the one before. */

    ARRAY(struct piece) names; /* The name_iid field of each, or empty until it is interned. */
    struct piece packet_tag, event_tag, value_tag, timestamp_tag, types[TYPES], cut;
};

struct lane {
    uint64_t uuid;
    int32_t tid;
    struct piece track;                 /* Its track_uuid field. */
    ARRAY(struct piece) counter_tracks; /* The same for each of its counters. */
    struct map by_counter;              /* Into `counter_tracks`. */
};

static void put_packet(struct perfetto *perfetto) {
    message_number(&perfetto->packet, PACKET_SEQUENCE_ID, SEQUENCE_ID);
    message_nest(&perfetto->trace, TRACE_PACKET, &perfetto->packet);
    message_write(&perfetto->trace, perfetto->sink);
}

static void add_name(struct message *message, uint32_t field, const char *name) {
    char *safe = name_safe(message->arena, name);
    message_text(message, field, safe);
    arena_free(safe);
}

/* `inner` holds the descriptor of the track's kind, and `outer` any other fields. */
static void put_descriptor(struct perfetto *perfetto, uint64_t uuid, uint32_t kind) {
    message_number(&perfetto->outer, TRACK_UUID, uuid);
    message_nest(&perfetto->outer, kind, &perfetto->inner);
    message_nest(&perfetto->packet, PACKET_TRACK_DESCRIPTOR, &perfetto->outer);
    put_packet(perfetto);
}

static struct piece number_piece(struct perfetto *perfetto, uint32_t field, uint64_t value) {
    message_number(&perfetto->inner, field, value);
    return message_piece(&perfetto->inner);
}

static void put_process(struct perfetto *perfetto, const struct track *track) {
    char *title = roster_process_title(&perfetto->roster, track);
    message_number(&perfetto->inner, PROCESS_PID, (uint64_t)perfetto->roster.pid);
    add_name(&perfetto->inner, PROCESS_NAME, title);
    put_descriptor(perfetto, ++perfetto->last_uuid, TRACK_PROCESS);
    arena_free(title);
}

static NOINLINE void put_thread(struct perfetto *perfetto, struct track *track) {
    struct lane *lane = track->data;
    if (!lane) {
        if (roster_add_process(&perfetto->roster, track))
            put_process(perfetto, track);
        track->data = lane = arena_alloc(perfetto->arena, 1, sizeof *lane);
        lane->uuid = ++perfetto->last_uuid;
        lane->tid = roster_add_thread(&perfetto->roster, track);
        lane->track = number_piece(perfetto, TRACK_EVENT_TRACK_UUID, lane->uuid);
    }
    char *title = roster_thread_title(&perfetto->roster, track, lane->tid);
    message_number(&perfetto->inner, THREAD_PID, (uint64_t)perfetto->roster.pid);
    message_number(&perfetto->inner, THREAD_TID, (uint64_t)lane->tid);
    add_name(&perfetto->inner, THREAD_NAME, title);
    put_descriptor(perfetto, lane->uuid, TRACK_THREAD);
    arena_free(title);
}

static void free_lane(struct lane *lane) {
    arena_free(lane->counter_tracks.items);
    map_free(&lane->by_counter);
    arena_free(lane);
}

static const struct piece *counter_track(struct perfetto *perfetto, struct lane *lane,
                                         uint32_t counter) {
    uint32_t index = map_get(&lane->by_counter, counter);
    if (LIKELY(index != NONE))
        return &lane->counter_tracks.items[index];
    const char *name = perfetto->profile->counters.items[counter];
    add_name(&perfetto->outer, TRACK_NAME, name);
    message_number(&perfetto->outer, TRACK_PARENT_UUID, lane->uuid);
    message_number(&perfetto->inner, COUNTER_UNIT,
                   name_counts_bytes(name) ? COUNTS_BYTES : COUNTS_THINGS);
    put_descriptor(perfetto, ++perfetto->last_uuid, TRACK_COUNTER);
    map_put(perfetto->arena, &lane->by_counter, counter, (uint32_t)lane->counter_tracks.count);
    struct piece *track = ARRAY_PUSH(perfetto->arena, lane->counter_tracks);
    *track = number_piece(perfetto, TRACK_EVENT_TRACK_UUID, perfetto->last_uuid);
    return track;
}

static NOINLINE void intern(struct perfetto *perfetto, uint32_t name) {
    uint64_t iid = (uint64_t)name + 1; /* 0 means none. */
    message_number(&perfetto->inner, INTERNED_NAME_IID, iid);
    add_name(&perfetto->inner, INTERNED_NAME_TEXT, perfetto->profile->names.items[name]);
    message_nest(&perfetto->outer, INTERNED_EVENT_NAMES, &perfetto->inner);
    message_nest(&perfetto->packet, PACKET_INTERNED_DATA, &perfetto->outer);
    message_number(&perfetto->packet, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
    put_packet(perfetto);
    perfetto->names.count = perfetto->profile->names.count;
    ARRAY_RESERVE(perfetto->arena, perfetto->names, perfetto->names.count);
    perfetto->names.items[name] = number_piece(perfetto, TRACK_EVENT_NAME_IID, iid);
}

static const struct piece *interned(struct perfetto *perfetto, uint32_t name) {
    if (UNLIKELY(name >= perfetto->names.count || !perfetto->names.items[name].size))
        intern(perfetto, name);
    return &perfetto->names.items[name];
}

/* Joins ready-made pieces, so that only the time and a counter's value are encoded each time. */
ALWAYS_INLINE void put_timed(struct perfetto *perfetto, const struct event *event, enum type type,
                             const struct piece *track, const struct piece *detail) {
    char *packet_length =
        append_piece(sink_room(perfetto->sink, EVENT_PACKET_SIZE), &perfetto->packet_tag);
    char *event_length = append_piece(packet_length + 1, &perfetto->event_tag);
    char *at = append_piece(append_piece(event_length + 1, &perfetto->types[type]), track);
    if (detail)
        at = append_piece(at, detail);
    if (type == TYPE_COUNTER)
        at = append_varint(at, (uint64_t)event->total);
    *event_length = (char)(at - event_length - 1);
    at = append_piece(at, &perfetto->timestamp_tag);
    at = append_varint(at, (uint64_t)MAX(event->time_ns, 0));
    *packet_length = (char)(at - packet_length - 1);
    perfetto->sink->at = at;
}

/* Flows join slices, so each end is an instant of its own. */
static NOINLINE void put_arrow(struct perfetto *perfetto, const struct event *event,
                               const struct lane *lane) {
    uint64_t name = (uint64_t)event->name + 1;
    interned(perfetto, event->name);
    struct message *fields = &perfetto->outer;
    message_number(fields, TRACK_EVENT_TYPE, TYPE_INSTANT);
    message_number(fields, TRACK_EVENT_TRACK_UUID, lane->uuid);
    message_number(fields, TRACK_EVENT_NAME_IID, name);
    message_fixed(fields,
                  event->kind == EVENT_ARROW_START ? TRACK_EVENT_FLOW_IDS
                                                   : TRACK_EVENT_TERMINATING_FLOW_IDS,
                  event->arrow);
    if (event->message) {
        message_text(&perfetto->inner, ANNOTATION_NAME, "bytes");
        message_number(&perfetto->inner, ANNOTATION_UINT_VALUE, (uint64_t)event->message->bytes);
        message_nest(fields, TRACK_EVENT_ANNOTATIONS, &perfetto->inner);
    }
    message_number(&perfetto->packet, PACKET_TIMESTAMP, (uint64_t)MAX(event->time_ns, 0));
    message_number(&perfetto->packet, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
    message_nest(&perfetto->packet, PACKET_TRACK_EVENT, fields);
    put_packet(perfetto);
}

static void put_event(void *writer, const struct event *event) {
    struct perfetto *perfetto = writer;
    struct lane *lane = event->track->data;
    switch (event->kind) {
    case EVENT_TRACK:
        put_thread(perfetto, event->track);
        break;
    case EVENT_TRACK_END:
        free_lane(lane);
        break;
    case EVENT_BEGIN:
        put_timed(perfetto, event, TYPE_BEGIN, &lane->track, interned(perfetto, event->name));
        break;
    case EVENT_END:
        put_timed(perfetto, event, TYPE_END, &lane->track, event->cut ? &perfetto->cut : NULL);
        break;
    case EVENT_COUNTER:
        put_timed(perfetto, event, TYPE_COUNTER, counter_track(perfetto, lane, event->name),
                  &perfetto->value_tag);
        break;
    case EVENT_ARROW_START:
    case EVENT_ARROW_END:
        put_arrow(perfetto, event, lane);
        break;
    case EVENT_MARK:
        put_timed(perfetto, event, TYPE_INSTANT, &lane->track, interned(perfetto, event->name));
        break;
    case EVENT_MESSAGE:
        break;
    }
}

static void make_pieces(struct perfetto *perfetto) {
    struct message *fields = &perfetto->outer;
    message_nest_tag(fields, TRACE_PACKET);
    perfetto->packet_tag = message_piece(fields);

    message_number(fields, PACKET_SEQUENCE_ID, SEQUENCE_ID);
    message_number(fields, PACKET_SEQUENCE_FLAGS, SEQUENCE_NEEDS_STATE);
    message_nest_tag(fields, PACKET_TRACK_EVENT);
    perfetto->event_tag = message_piece(fields);

    message_number_tag(fields, TRACK_EVENT_COUNTER_VALUE);
    perfetto->value_tag = message_piece(fields);

    message_number_tag(fields, PACKET_TIMESTAMP);
    perfetto->timestamp_tag = message_piece(fields);

    message_text(&perfetto->inner, ANNOTATION_NAME, "cut");
    message_number(&perfetto->inner, ANNOTATION_BOOL_VALUE, true);
    message_nest(fields, TRACK_EVENT_ANNOTATIONS, &perfetto->inner);
    perfetto->cut = message_piece(fields);

    for (enum type type = TYPE_BEGIN; type < TYPES; type++)
        perfetto->types[type] = number_piece(perfetto, TRACK_EVENT_TYPE, type);
}

void export_perfetto(struct exporter *exporter) {
    struct arena *arena = exporter->arena;
    struct perfetto perfetto = {arena,
                                &exporter->sink,
                                exporter->profile,
                                roster_new(exporter),
                                .trace.arena = arena,
                                .packet.arena = arena,
                                .outer.arena = arena,
                                .inner.arena = arena};
    make_pieces(&perfetto);
    message_number(&perfetto.packet, PACKET_SEQUENCE_FLAGS, SEQUENCE_STATE_CLEARED);
    message_number(&perfetto.packet, PACKET_FIRST_ON_SEQUENCE, true);
    put_packet(&perfetto);
    export_walk(exporter, put_event, &perfetto);
}
