/* What the nodes of an open process stand for: their names, paths, kinds and times. */
#include "base/text.h"
#include "reader/profile/profile.h"
#include "reader/profile/spelling.h"
#include "store/messages.h"
#include "store/optional.h"

#include <string.h>

uint32_t profile_name(struct profile *profile, struct loaded *loaded,
                      const struct image_node *node) {
    if (node->name == NONE)
        return texts_add(profile->arena, &profile->names,
                         node->kind == NODE_OTHER ? "(other)" : "(name lost)");
    return profile_text(profile, loaded, node->name);
}

/* Its file is shown only if its namesake has run too. */
static char *function_name(struct profile *profile, const struct image *image,
                           const struct image_name *name) {
    struct arena *arena = profile->arena;
    const char *mark = strchr(name->text, NAMESAKE_MARK);
    if (!mark)
        return spell_symbol(arena, name->text, profile->folder);
    size_t length = (size_t)(mark - name->text);
    char *symbol = arena_copy(arena, name->text, length);
    char *plain = spell_symbol(arena, symbol, profile->folder);
    arena_free(symbol);
    FOR_EACH (other, image->names) {
        if (other == name || !other->is_symbol || strncmp(other->text, name->text, length) != 0 ||
            (other->text[length] && other->text[length] != NAMESAKE_MARK))
            continue;
        char *longer = arena_format(arena, "%s (%s)", plain, mark + 1);
        arena_free(plain);
        return longer;
    }
    return plain;
}

uint32_t profile_text(struct profile *profile, struct loaded *loaded, uint32_t index) {
    if (loaded->names[index] == NONE) {
        const struct image_name *name = &loaded->image->names.items[index];
        char *plain = name->is_symbol ? function_name(profile, loaded->image, name) : NULL;
        loaded->names[index] =
            texts_add(profile->arena, &profile->names, plain ? plain : name->text);
        arena_free(plain);
    }
    return loaded->names[index];
}

void profile_path(struct profile *profile, struct loaded *loaded, uint32_t node, index_list *path) {
    const struct image_node *nodes = loaded->image->nodes.items;
    path->count = node == NONE ? 0 : nodes[node].depth;
    ARRAY_RESERVE(profile->arena, *path, path->count);
    for (; node != NONE && nodes[node].depth; node = nodes[node].above)
        if (nodes[node].kind != NODE_LINK)
            path->items[nodes[node].depth - 1] = profile_name(profile, loaded, &nodes[node]);
}

text_list profile_path_names(struct profile *profile, struct loaded *loaded, uint32_t node) {
    index_list path = {0};
    text_list names = {0};
    profile_path(profile, loaded, node, &path);
    FOR_EACH (name, path)
        *ARRAY_PUSH(profile->arena, names) = profile->names.items[*name];
    arena_free(path.items);
    return names;
}

static uint8_t *find_calls(const struct image *image) {
    uint8_t *calls = arena_alloc(image->arena, image->names.count, sizeof *calls);
    FOR_EACH (name, image->names)
        if (*name->text == '(' &&
            (strcmp(name->text, SYNC_REGION) == 0 || strcmp(name->text, REPORT_REGION) == 0))
            calls[name - image->names.items] = CALL_MPI;
    FOR_EACH (optional, image->optionals) {
        if (optional->type != RECORD_MPI_CALL)
            continue;
        struct mpi_call_record call;
        optional_copy(image, optional, &call, sizeof call);
        uint32_t name = optional_name(image, optional, call.name);
        if (name != NONE)
            calls[name] = call.kind == MPI_CALL_LIFE ? CALL_MPI_LIFE : CALL_MPI;
    }
    return calls;
}

bool name_is_openmp(const char *name) {
    return *name == 'o' &&
           patterns_match("omp parallel *,omp task *,omp barrier,omp barrier after *,omp taskwait,"
                          "omp taskgroup",
                          name);
}

bool name_is_cudas(const char *name) {
    return *name == 'c' && patterns_match(CUDA_WAITS "," CUDA_ALLOCATIONS, name);
}

enum call_kind loaded_call_kind(struct loaded *loaded, const struct image_node *node) {
    if (!loaded->calls)
        loaded->calls = find_calls(loaded->image);
    return node->kind == NODE_REGION && node->name != NONE ? loaded->calls[node->name] : CALL_PLAIN;
}

int64_t loaded_total_ns(const struct loaded *loaded, const struct image_node *node) {
    uint64_t so_far = node->stamp < 0 ? loaded->end_ticks - (uint64_t)~node->stamp : 0;
    return node->kind == NODE_LINK ? 0 : loaded_ns(loaded, (double)node->total + (double)so_far);
}

int64_t loaded_ns(const struct loaded *loaded, double ticks) {
    return whole_number(ticks * loaded->ns_per_tick);
}

int64_t loaded_real_ns(const struct loaded *loaded, uint64_t ticks) {
    const struct anchor *first = &loaded->image->header.first;
    return capped_sum(first->real_ns, loaded_ns(loaded, (double)(int64_t)(ticks - first->ticks)));
}

struct phase_instance phase_instance_of(struct profile *profile, struct loaded *loaded,
                                        const struct phase_record *phase) {
    uint64_t so_far =
        phase->open && loaded->end_ticks > phase->began ? loaded->end_ticks - phase->began : 0;
    return (struct phase_instance){
        profile_text(profile, loaded, phase->name),
        capped_difference(loaded_real_ns(loaded, phase->began), profile->began_ns),
        loaded_ns(loaded, (double)phase->total + (double)so_far)};
}
