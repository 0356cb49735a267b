/* Traces, from their bytes to every timeline. */
#include "folder.h"

#include "reader/timeline/timeline.h"

struct lane {
    size_t depth;
    int64_t time_ns;
};

/* What timeline.h promises, and the exporters rely on. */
static void check_event(void *data, const struct event *event) {
    const struct profile *profile = data;
    if (event->kind == EVENT_TRACK && !event->track->data)
        event->track->data = arena_alloc(profile->arena, 1, sizeof(struct lane));
    struct lane *lane = event->track->data;
    EXPECT(lane && event->time_ns >= 0);
    if (event->kind == EVENT_TRACK_END) {
        EXPECT(!lane->depth);
        arena_free(lane);
    } else if (event->kind != EVENT_TRACK) {
        EXPECT(event->name <
               (event->kind == EVENT_COUNTER ? profile->counters.count : profile->names.count));
    }
    if (event->kind == EVENT_BEGIN || event->kind == EVENT_END) {
        EXPECT(event->time_ns >= lane->time_ns && (lane->depth || event->kind == EVENT_BEGIN));
        lane->time_ns = event->time_ns;
        lane->depth += event->kind == EVENT_BEGIN ? 1 : SIZE_MAX;
    }
}

static int walk(struct arena *arena, char **words) {
    struct profile *profile = open_named(arena, words[0], -1);
    timeline_walk(profile, &(struct selection){0},
                  &(struct visitor){check_event, .data = profile, .arrows = true});
    return 0;
}

static const struct view views[] = {
    {&(const struct command){"walk", .run = walk}, "@", FORM_BYTES},
    {&export_command, "@ --format perfetto", FORM_BYTES},
    {&export_command, "@ --format perfetto --from 1us --to 5ms --no-align", FORM_BYTES},
    {&export_command, "@ --format chrome", FORM_JSON},
    {&export_command, "@ --format chrome --min-duration 20ns --thread *e*", FORM_JSON},
    {&report_command, "@ --instances", FORM_TEXT},
    {&report_command, "@ --instances --format json --depth 2 --from 10ns", FORM_JSON},
    {&pack_command, "@ --trace -o >", FORM_BYTES},
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    folder_view(bytes, size, views, COUNT_OF(views));
    return 0;
}
