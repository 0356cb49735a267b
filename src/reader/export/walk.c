#include "reader/export/walk.h"

struct walk {
    struct exporter *exporter;
    void (*put)(void *writer, const struct event *event);
    void *writer;
    bool any;
};

static void on_event(void *data, const struct event *event) {
    struct walk *walk = data;
    walk->any |= event->kind != EVENT_TRACK && event->kind != EVENT_TRACK_END;
    walk->put(walk->writer, event);
}

static void on_progress(void *data, double share) {
    const struct walk *walk = data;
    walk->exporter->progress(share);
}

void export_walk(struct exporter *exporter, void (*put)(void *writer, const struct event *event),
                 void *writer) {
    struct walk walk = {exporter, put, .writer = writer};
    bool is_otf2 = exporter->folder;
    timeline_walk(exporter->profile, &exporter->selection,
                  &(struct visitor){on_event, exporter->progress ? on_progress : NULL, &walk,
                                    .arrows = !is_otf2, .samples = !is_otf2, .messages = is_otf2});
    if (!walk.any)
        PROFILE_WARN(exporter->profile, "the export is empty: no event was selected");
}
