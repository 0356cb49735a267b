#include "openmp/site.h"

#include "base/hash.h"
#include "recorder/adapter_api/adapter.h"
#include "recorder/adapter_api/runtime.h"
#include "tasking/support.h"

#include <stdio.h>

/* Lists that only grow at their heads need no lock, which a fork could leave held. */
static struct site *lists[512];

static struct site *describe(const void *address, enum site_role role, const struct site *outer) {
    static const char closing[] = "omp barrier after ";
    char place[512];
    if (outer)
        snprintf(place, sizeof place, "inside %s", outer->closing + strlen(closing));
    else
        takt_adapter_place(address, place, sizeof place);
    size_t room = sizeof closing + strlen(place);
    struct site *site = own_alloc(sizeof *site + 2 * room);
    if (!site)
        return NULL;
    *site = (struct site){.address = address, .role = role, .closing = site->name + room};
    snprintf(site->name, room, "omp %s %s", role == SITE_TASK ? "task" : "parallel", place);
    snprintf(site->name + room, room, "%s%s", closing, place);
    site->object = outer ? outer->object : object_at(address).dynamic;
    if (role == SITE_TASK)
        site->kind = takt_kind_get(site->name);
    return site;
}

static struct site *find(const void *address, enum site_role role, const struct site *outer) {
    struct site **list = &lists[hash_word((uintptr_t)address) % COUNT_OF(lists)];
    uint32_t unloads = takt_adapter_unloads();
    for (struct site *site = ACQUIRE(*list); site; site = site->next)
        if (site->address == address && site->role == role && site->unloads == unloads)
            return site;
    takt_adapter_own_begin();
    struct site *site = describe(address, role, outer);
    takt_adapter_own_end();
    if (!site)
        return NULL;
    site->unloads = unloads;
    site->next = LOAD(*list);
    while (!__atomic_compare_exchange_n(list, &site->next, site, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        ;
    return site;
}

struct site *site_at(const void *address, enum site_role role) {
    return find(address, role, NULL);
}

struct site *site_inside(const struct site *outer, enum site_role role) {
    return find(outer, role, outer);
}
