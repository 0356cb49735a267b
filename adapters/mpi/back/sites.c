/* The stack is unwound only for a site's first call. A frame of the bindings has the same size
 * every time, so later calls find the next return address where it was then. */
#include "mpi/back/sites.h"

#include "base/elf/imports.h"
#include "base/hash.h"
#include "base/text.h"
#include "recorder/adapter_api/adapter.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unwind.h>

enum {
    MOST_LEVELS = 8,
    MOST_WORDS = 512, /* No further up the stack is read on trust. */
    MOST_SITES = 1 << 16,
};

static uint32_t site_count;

struct walk {
    size_t count;
    struct origin levels[MOST_LEVELS];
    bool has_begun;
};

static _Unwind_Reason_Code add_level(struct _Unwind_Context *context, void *data) {
    struct walk *walk = data;
    struct origin level = {_Unwind_GetIP(context), (const uintptr_t *)_Unwind_GetCFA(context)};
    if (walk->has_begun)
        walk->levels[walk->count++] = level;
    walk->has_begun |= level.address == walk->levels->address;
    return walk->count < MOST_LEVELS ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static bool is_in(uintptr_t address, const char *files) {
    return patterns_match(files, basename(object_path((const void *)(address - 1))));
}

/* A tool's wrapper has the name of the function, and calls takt's. */
static bool passes_on(const struct walk *walk, size_t level) {
    uintptr_t address = walk->levels[level].address;
    Dl_info symbol;
    return is_in(address, MPI_LIBRARIES ",libtakt-*") ||
           (level && is_in(walk->levels[level - 1].address, "libtakt-*") &&
            dladdr((const void *)(address - 1), &symbol) && symbol.dli_sname &&
            strncmp(symbol.dli_sname, "MPI_", 4) == 0);
}

/* Which word of the stack holds a level's address, counted from 1, or 0. An older copy of it can
 * lie further down. */
static UNSANITIZED uint32_t word_of(const struct walk *walk, size_t level) {
    const uintptr_t *stack = walk->levels->stack;
    ptrdiff_t word = level < walk->count ? walk->levels[level].stack - stack : 0;
    if (word < 0 || word > MOST_WORDS)
        return 0;
    while (word && stack[word - 1] != walk->levels[level].address)
        word--;
    return (uint32_t)word;
}

void sites_start(struct sites *sites) {
    static struct site none;
    for (size_t i = 0; i < COUNT_OF(sites->recent); i++)
        sites->recent[i] = &none;
}

static uint64_t key_of(const void *below, uintptr_t address) {
    return (uintptr_t)below * GOLDEN_RATIO ^ address;
}

ALWAYS_INLINE struct site *site_at(struct sites *sites, const void *below, uintptr_t address) {
    struct site **slot = site_slot(sites, address);
    if (LIKELY((*slot)->address == address && (*slot)->below == below))
        return *slot;
    struct site *site = registry_get(&sites->all, key_of(below, address));
    return site ? *slot = site : NULL;
}

UNSANITIZED struct site *site_find(struct sites *sites, const void *function, struct origin origin,
                                   uint32_t epoch) {
    struct site *site = site_at(sites, function, origin.address);
    while (site && site->further && site->epoch == epoch)
        site = site_at(sites, site, origin.stack[site->further - 1]);
    return site && site->epoch == epoch ? site : NULL;
}

static struct site *site_made_at(struct sites *sites, const void *below, uintptr_t address) {
    struct site *site = site_at(sites, below, address);
    if (site || !(site = malloc(sizeof *site)))
        return site;
    *site = (struct site){address, .below = below};
    if (registry_put(&sites->all, key_of(below, address), site))
        return site;
    free(site);
    return NULL;
}

static bool describe(struct site *site, struct mpi_site_record wanted) {
    wanted.module = site->address ? takt_adapter_module(site->address - 1, &wanted.address) : 0;
    site->latest = NULL;
    if (site->record && site->record->module == wanted.module)
        return true;
    site->id = wanted.id = FETCH_ADD(site_count, 1) + 1;
    site->key = (uint64_t)site->id << KEY_SITE |
                (uint64_t)(wanted.kind == MPI_CALL_IO ? AWAITS_FILE : AWAITS_NOBODY) << KEY_AWAITS;
    return (site->record = takt_adapter_record(RECORD_MPI_SITE, &wanted, sizeof wanted));
}

struct site *site_add(struct sites *sites, const void *function, struct origin origin,
                      uint32_t epoch, struct mpi_site_record wanted) {
    if (LOAD(site_count) >= MOST_SITES && !site_at(sites, function, origin.address))
        origin.address = 0;
    struct walk walk = {1, .levels = {origin}};
    if (origin.address && passes_on(&walk, 0))
        _Unwind_Backtrace(add_level, &walk);
    const void *below = function;
    struct site *site;
    for (size_t level = 0; (site = site_made_at(sites, below, walk.levels[level].address));
         level++) {
        site->further =
            level + 1 < walk.count && passes_on(&walk, level) ? word_of(&walk, level + 1) : 0;
        bool is_whole = site->further || describe(site, wanted);
        site->epoch = epoch - !is_whole;
        if (!site->further)
            return is_whole ? site : NULL;
        below = site;
    }
    return NULL;
}
