/* The Trace Event Format: a JSON object with an event on each line. */
#include "reader/export/names.h"
#include "reader/export/roster.h"
#include "reader/export/walk.h"

#define APPEND(at, literal) ((char *)mempcpy(at, literal, sizeof(literal) - 1))

enum {
    IDS_SIZE = 48,
    EVENT_SIZE = 256 /* More than any event takes, apart from its name. */
};

struct chrome {
    struct arena *arena;
    struct sink *sink;
    struct roster roster;
    struct speller names;
    struct speller counters;
    bool started;
};

struct lane {
    int32_t tid;
    size_t length;
    char ids[IDS_SIZE]; /* Its "pid" and "tid" members. */
};

static void put_title(struct chrome *chrome, const struct lane *lane, const char *kind,
                      char *title) {
    char *json = name_json(chrome->arena, title);
    char *line =
        arena_format(chrome->arena, "%s\n{\"ph\":\"M\"%s,\"name\":\"%s\",\"args\":{\"name\":%s}}",
                     chrome->started ? "," : "", lane->ids, kind, json);
    sink_text(chrome->sink, line);
    chrome->started = true;
    arena_free(line);
    arena_free(json);
    arena_free(title);
}

static void put_track(struct chrome *chrome, struct track *track) {
    struct roster *roster = &chrome->roster;
    struct lane *lane = track->data;
    if (!lane) {
        bool first = roster_add_process(roster, track);
        track->data = lane = arena_alloc(chrome->arena, 1, sizeof *lane);
        lane->tid = roster_add_thread(roster, track);
        lane->length = (size_t)snprintf(lane->ids, sizeof lane->ids, ",\"pid\":%d,\"tid\":%d",
                                        roster->pid, lane->tid);
        if (first)
            put_title(chrome, lane, "process_name", roster_process_title(roster, track));
    }
    put_title(chrome, lane, "thread_name", roster_thread_title(roster, track, lane->tid));
}

/* The format's unit is the microsecond. Digits keep the nanoseconds that a double would round. */
static char *append_time(char *at, int64_t ns) {
    ns = MAX(ns, 0);
    unsigned fraction = (unsigned)(ns % 1000);
    at = append_decimal(at, ns / 1000);
    *at++ = '.';
    *at++ = (char)('0' + fraction / 100);
    *at++ = (char)('0' + fraction / 10 % 10);
    *at++ = (char)('0' + fraction % 10);
    return at;
}

/* An end has its name too: the format does not need it, but speedscope does. */
static void put_timed(struct chrome *chrome, const struct event *event, char phase) {
    const struct lane *lane = event->track->data;
    struct spelling name =
        speller_get(event->kind == EVENT_COUNTER ? &chrome->counters : &chrome->names, event->name);
    char *at = sink_room(chrome->sink, EVENT_SIZE + name.length);
    at = APPEND(at, ",\n{\"ph\":\"");
    *at++ = phase;
    *at++ = '"';
    memcpy(at, lane->ids, sizeof lane->ids); /* A fixed size needs no call. */
    at = append_time(APPEND(at + lane->length, ",\"ts\":"), event->time_ns);
    at = mempcpy(APPEND(at, ",\"name\":"), name.text, name.length);
    if (event->kind == EVENT_COUNTER) {
        /* Counters belong to the process, so it takes an id to keep those of its threads apart. */
        at = append_decimal(APPEND(at, ",\"id\":\""), lane->tid);
        at = append_decimal(APPEND(at, "\",\"args\":{\"total\":"), event->total);
        *at++ = '}';
    } else if (event->kind == EVENT_MARK) {
        at = APPEND(at, ",\"s\":\"t\"");
    } else if (event->kind == EVENT_ARROW_START || event->kind == EVENT_ARROW_END) {
        /* "bp" ties an end to the call around it, and not to the next one. */
        at = APPEND(at, ",\"cat\":\"arrow\",\"bp\":\"e\",\"id\":");
        at = append_decimal(at, (int64_t)event->arrow);
        if (event->message)
            at = APPEND(append_decimal(APPEND(at, ",\"args\":{\"bytes\":"), event->message->bytes),
                        "}");
    } else if (event->kind == EVENT_END && event->cut) {
        at = APPEND(at, ",\"args\":{\"cut\":true}");
    }
    *at++ = '}';
    chrome->sink->at = at;
}

static void put_event(void *writer, const struct event *event) {
    static const char phases[] = {
        [EVENT_BEGIN] = 'B', [EVENT_END] = 'E',         [EVENT_COUNTER] = 'C',
        [EVENT_MARK] = 'i',  [EVENT_ARROW_START] = 's', [EVENT_ARROW_END] = 'f'};
    switch (event->kind) {
    case EVENT_TRACK:
        put_track(writer, event->track);
        break;
    case EVENT_TRACK_END:
        arena_free(event->track->data);
        break;
    case EVENT_BEGIN:
    case EVENT_END:
    case EVENT_COUNTER:
    case EVENT_MARK:
    case EVENT_ARROW_START:
    case EVENT_ARROW_END:
        put_timed(writer, event, phases[event->kind]);
        break;
    case EVENT_MESSAGE:
        break;
    }
}

void export_chrome(struct exporter *exporter) {
    struct arena *arena = exporter->arena;
    struct chrome chrome = {arena, &exporter->sink, roster_new(exporter),
                            .names = {arena, &exporter->profile->names, .spell = name_json},
                            .counters = {arena, &exporter->profile->counters, .spell = name_json}};
    sink_text(chrome.sink, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    export_walk(exporter, put_event, &chrome);
    sink_text(chrome.sink, "\n]}\n");
}
