/* A Kokkos tool: regions, kernels, fences and deep copies become regions, and memory counters.
 *
 * Kokkos brackets each of them on the calling thread, so an end is that of the innermost region. */
#include <stdio.h>
#include <takt/takt.h>

/* Declares a call for Kokkos to look up, and begins its definition. */
#define HOOK(name, ...)                                                                            \
    __attribute__((visibility("default"))) void kokkosp_##name(__VA_ARGS__);                       \
    void kokkosp_##name(__VA_ARGS__)

/* Kokkos sets the parameters. NOLINTBEGIN(misc-unused-parameters) */
#pragma GCC diagnostic ignored "-Wunused-parameter"

struct space {
    char name[64];
};

/* The start of Kokkos_Tools_ToolSettings. */
struct tool_settings {
    bool requires_global_fencing;
};

/* Kokkos would otherwise wait for the device around every kernel, which changes the program. */
HOOK(request_tool_settings, uint32_t count, struct tool_settings *settings) {
    if (count > 0)
        settings->requires_global_fencing = false;
}

static const char *shown(const char *label) {
    return label && *label ? label : "(no label)";
}

HOOK(push_profile_region, const char *label) {
    takt_begin(shown(label));
}

HOOK(pop_profile_region, void) {
    takt_end(NULL);
}

#define BRACKET(kind)                                                                              \
    HOOK(begin_##kind, const char *label, uint32_t device, uint64_t *handle) {                     \
        *handle = 0;                                                                               \
        takt_begin(shown(label));                                                                  \
    }                                                                                              \
    HOOK(end_##kind, uint64_t handle) {                                                            \
        takt_end(NULL);                                                                            \
    }

BRACKET(parallel_for)
BRACKET(parallel_reduce)
BRACKET(parallel_scan)
BRACKET(fence)

static void count(const char *name, uint64_t amount) {
    takt_counter_add(takt_counter_get(name), (int64_t)amount);
}

HOOK(begin_deep_copy, struct space to_space, const char *to, const void *to_address,
     struct space from_space, const char *from, const void *from_address, uint64_t bytes) {
    char name[512];
    snprintf(name, sizeof name, "deep_copy %.240s <- %.240s", shown(to), shown(from));
    takt_begin(name);
    count("kokkos_copy_bytes", bytes);
}

HOOK(end_deep_copy, void) {
    takt_end(NULL);
}

HOOK(allocate_data, struct space space, const char *label, const void *address, uint64_t bytes) {
    count("kokkos_alloc_count", 1);
    count("kokkos_alloc_bytes", bytes);
}

HOOK(deallocate_data, struct space space, const char *label, const void *address, uint64_t bytes) {
    count("kokkos_free_count", 1);
    count("kokkos_free_bytes", bytes);
}

HOOK(profile_event, const char *label) {
    takt_mark(shown(label));
}
/* NOLINTEND(misc-unused-parameters) */
