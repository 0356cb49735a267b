#include "reader/export/roster.h"

enum {
    ID_LIMIT = 1 << 22 /* The most that the kernel's pid_max can be. */
};

struct roster roster_new(struct exporter *exporter) {
    return (struct roster){exporter, .taken = arena_alloc(exporter->arena, ID_LIMIT / 8, 1)};
}

static int32_t claim(struct roster *roster, int32_t id) {
    if (id <= 0 || id >= ID_LIMIT || roster->taken[id / 8] & 1 << id % 8)
        return ID_LIMIT + roster->substitutes++;
    roster->taken[id / 8] |= (uint8_t)(1 << id % 8);
    return id;
}

bool roster_add_process(struct roster *roster, const struct track *track) {
    if (track->process == roster->process)
        return false;
    roster->process = track->process;
    roster->pid = claim(roster, track->pid);
    roster->has_main = false;
    return true;
}

int32_t roster_add_thread(struct roster *roster, const struct track *track) {
    if (track->tid != track->pid || roster->has_main)
        return claim(roster, track->tid);
    /* Viewers know the main thread by its having the id of the process. */
    roster->has_main = true;
    return roster->pid;
}

static char *with_real_id(struct arena *arena, const char *title, const char *kind, int32_t real,
                          int32_t shown) {
    if (real == shown || !real)
        return arena_copy(arena, title, strlen(title));
    return arena_format(arena, "%s (%s %d)", title, kind, real);
}

char *roster_process_title(const struct roster *roster, const struct track *track) {
    struct arena *arena = roster->exporter->arena;
    char *ranked = NULL;
    if (track->rank || roster->exporter->profile->ranks > 1)
        ranked = arena_format(arena, "%s, rank %u on %s", track->program, track->rank, track->host);
    char *title =
        with_real_id(arena, ranked ? ranked : track->program, "pid", track->pid, roster->pid);
    arena_free(ranked);
    return title;
}

char *roster_thread_title(const struct roster *roster, const struct track *track, int32_t tid) {
    return with_real_id(roster->exporter->arena, track->name, "tid", track->tid, tid);
}
