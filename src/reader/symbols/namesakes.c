#include "reader/symbols/namesakes.h"

#include "base/hash.h"
#include "store/optional.h"
#include "store/sites.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A function with this share of its name's time keeps the plain name. So a stray sample in a
 * namesake does not change it from one run to the next. */
#define KEEPS_NAME 0.95

struct namesake {
    uint32_t name;
    uint32_t file;
    uint32_t line;
    uint32_t renamed;
    double weight;
};

struct namesakes {
    struct map by_name;     /* For the present process: a name's first function. */
    struct map by_function; /* Into `functions`. */
    ARRAY(struct namesake) functions;
    struct map shared; /* The names that need telling apart. */
};

static uint64_t key_of(const struct code_place *place) {
    return hash_word((uint64_t)place->function << 32 | place->defined_in) ^ place->defined_at;
}

static void add(struct arena *arena, struct namesakes *namesakes, const struct code_place *place,
                double weight) {
    if (place->defined_in == NONE)
        return;
    uint32_t index = map_get(&namesakes->by_function, key_of(place));
    if (index >= namesakes->functions.count) {
        map_put(arena, &namesakes->by_function, key_of(place),
                index = (uint32_t)namesakes->functions.count);
        *ARRAY_PUSH(arena, namesakes->functions) = (struct namesake){
            place->function, place->defined_in, place->defined_at, .renamed = place->function};
    }
    namesakes->functions.items[index].weight += weight;
    uint32_t first = map_get(&namesakes->by_name, place->function);
    if (first == NONE)
        map_put(arena, &namesakes->by_name, place->function, index);
    else if (first != index)
        map_put(arena, &namesakes->shared, place->function, 0);
}

static void add_image(struct symbols *symbols, struct namesakes *namesakes,
                      const struct image *image) {
    struct arena *arena = symbols->profile->arena;
    double *weights = arena_alloc(arena, image->frames.count, sizeof *weights);
    for (size_t i = image->frames.count; i-- > 0;) {
        const struct image_frame *frame = &image->frames.items[i];
        if (frame->parent == NONE)
            continue;
        weights[i] += (double)frame->count * (double)image->header.sampling.period_ns +
                      1000 * (double)frame->blocked_us;
        weights[frame->parent] += weights[i];
        if (frame->module >= FIRST_STACK_MARK)
            continue;
        uint32_t place = symbols_find(symbols, image, frame->module, frame->address);
        do
            add(arena, namesakes, &symbols->places.items[place], weights[i]);
        while (symbols->places.items[place++].inlined);
    }
    arena_free(weights);
    FOR_EACH (optional, image->optionals) {
        struct mpi_site_record site;
        if (optional->type != RECORD_MPI_SITE)
            continue;
        optional_copy(image, optional, &site, sizeof site);
        uint32_t module = map_get(&image->module_ids, site.module);
        if (module != NONE)
            symbols_find(symbols, image, module, site.address);
    }
}

/* A package's file is known by its folder. */
static const char *short_path(const char *path) {
    const char *name = basename(path);
    if (strcmp(name, "__init__.py") == 0 && name > path)
        for (name--; name > path && name[-1] != '/';)
            name--;
    return name;
}

static int by_name_and_file(const void *left, const void *right, void *files) {
    const struct namesake *a = *(struct namesake *const *)left;
    const struct namesake *b = *(struct namesake *const *)right;
    const char **paths = files;
    return a->name != b->name ? COMPARE(a->name, b->name)
                              : strcmp(short_path(paths[a->file]), short_path(paths[b->file]));
}

/* Where the file's name is not enough, the line follows, or else its folders come too. */
static void rename_group(struct symbols *symbols, struct namesake **group, size_t count) {
    struct profile *profile = symbols->profile;
    double all = 0;
    for (size_t i = 0; i < count; i++)
        all += group[i]->weight;
    for (size_t i = 0; i < count; i++) {
        struct namesake *own = group[i];
        if (own->weight > KEEPS_NAME * all)
            continue;
        const char *path = symbols->files.items[own->file];
        bool needs_line = false;
        bool needs_path = false;
        for (size_t k = i - (i > 0); k <= i + 1 && k < count; k++) {
            bool is_alike =
                k != i && by_name_and_file(&own, &group[k], (void *)symbols->files.items) == 0;
            needs_line |= is_alike && group[k]->line != own->line;
            needs_path |= is_alike && group[k]->line == own->line;
        }
        char line[16] = "";
        if (needs_line)
            snprintf(line, sizeof line, ":%u", own->line);
        char *name = arena_format(profile->arena, "%s (%s%s)", profile->names.items[own->name],
                                  needs_path ? path : short_path(path), line);
        own->renamed = texts_add(profile->arena, &profile->names, name);
        arena_free(name);
    }
}

static void rename_shared(struct namesakes *namesakes, struct symbols *symbols) {
    ARRAY(struct namesake *) sorted = {0};
    FOR_EACH (function, namesakes->functions)
        if (map_get(&namesakes->shared, function->name) != NONE)
            *ARRAY_PUSH(symbols->profile->arena, sorted) = function;
    if (sorted.count)
        qsort_r((void *)sorted.items, sorted.count, sizeof(struct namesake *), by_name_and_file,
                (void *)symbols->files.items);
    for (size_t from = 0, to = 0; from < sorted.count; from = to) {
        while (to < sorted.count && sorted.items[to]->name == sorted.items[from]->name)
            to++;
        rename_group(symbols, sorted.items + from, to - from);
    }
    FOR_EACH (place, symbols->places) {
        uint32_t index = map_get(&namesakes->by_function, key_of(place));
        if (place->defined_in != NONE && index < namesakes->functions.count)
            place->function = namesakes->functions.items[index].renamed;
    }
    arena_free((void *)sorted.items);
    arena_free(namesakes->functions.items);
    map_free(&namesakes->by_function);
    map_free(&namesakes->shared);
}

struct symbols *symbols_find_all(struct symbols *symbols) {
    struct profile *profile = symbols->profile;
    struct namesakes namesakes = {0};
    if (!profile->has_stacks && !profile->has_sites)
        return symbols;
    FOR_EACH (source, profile->sources) {
        const struct source *files[] = {source, source->partner};
        for (size_t i = 0; i < COUNT_OF(files) && !(source->is_watchers && source->partner); i++) {
            struct loaded *loaded = files[i] ? profile_load(profile, files[i]) : NULL;
            if (!loaded)
                continue;
            add_image(symbols, &namesakes, loaded->image);
            profile_unload(loaded);
        }
        map_free(&namesakes.by_name);
    }
    rename_shared(&namesakes, symbols);
    return symbols;
}

struct symbols *symbols_open(struct profile *profile) {
    struct symbols *symbols = symbols_read(profile);
    return symbols->places.count ? symbols : symbols_find_all(symbols);
}
