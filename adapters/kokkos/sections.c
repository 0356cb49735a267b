/* Kokkos's profiling sections, which need not nest. A section's id is its place in a list. */
#include "recorder/adapter_api/interval.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

EXPORT void kokkosp_create_profile_section(const char *label, uint32_t *id);
EXPORT void kokkosp_start_profile_section(uint32_t id);
EXPORT void kokkosp_stop_profile_section(uint32_t id);
EXPORT void kokkosp_destroy_profile_section(uint32_t id);

static struct section {
    char *name; /* NULL in a spare place. */
    struct adapter_interval interval;
} * sections;
static uint32_t count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Returns the section, or NULL if there is no such one. */
static struct section *lock_section(uint32_t id) {
    takt_adapter_own_begin();
    pthread_mutex_lock(&lock);
    return id < count && sections[id].name ? &sections[id] : NULL;
}

static void unlock(void) {
    pthread_mutex_unlock(&lock);
    takt_adapter_own_end();
}

void kokkosp_create_profile_section(const char *label, uint32_t *id) {
    lock_section(0);
    for (*id = 0; *id < count && sections[*id].name;)
        ++*id;
    struct section *grown =
        *id < count ? sections : reallocarray(sections, count + 1, sizeof *grown);
    if (grown) {
        sections = grown;
        count = MAX(count, *id + 1);
        sections[*id] = (struct section){.name = strdup(label && *label ? label : "(no label)")};
    }
    if (!grown || !sections[*id].name) {
        *id = UINT32_MAX;
        takt_adapter_incidents(INCIDENT_NO_SPACE, 1, "no memory was left for a Kokkos section");
    }
    unlock();
}

void kokkosp_start_profile_section(uint32_t id) {
    struct section *section = lock_section(id);
    if (section)
        section->interval = takt_adapter_interval_begin();
    unlock();
}

void kokkosp_stop_profile_section(uint32_t id) {
    struct section *section = lock_section(id);
    if (section) {
        takt_adapter_interval_end(&section->interval, section->name, "Kokkos sections");
        section->interval = (struct adapter_interval){0};
    }
    unlock();
}

void kokkosp_destroy_profile_section(uint32_t id) {
    struct section *section = lock_section(id);
    if (section) {
        free(section->name);
        section->name = NULL;
    }
    unlock();
}
