#include "reader/topics/account/frames.h"

#include "base/hash.h"
#include "base/text.h"
#include "reader/profile/spelling.h"
#include "store/messages.h"

#include <string.h>

#define OPENMP "libgomp*,libomp.so*,libomp-*,libiomp5*"

static enum frame_role role_in_takt(const char *name, bool is_unnamed) {
    if (patterns_match("GOMP_*,watch_GOMP_*,run_member", name))
        return ROLE_OPENMP;
    return is_unnamed || patterns_match("takt_*,__cyg_*,MPI_*", name) ? ROLE_TAKT : ROLE_WRAPPER;
}

static enum frame_role role_of(const char *path, const char *name, bool is_unnamed) {
    const char *file = basename(path);
    if (module_is_takts(path))
        return role_in_takt(name, is_unnamed);
    if (patterns_match(LIBC_FILES, file))
        return ROLE_LIBC;
    if (patterns_match(OPENMP, file))
        return patterns_match("GOMP_critical*,GOMP_atomic*,GOMP_ordered*,omp_set_*lock*,"
                              "__kmpc_critical*,__kmpc_ordered*,__kmpc_set_*lock*",
                              name)
                   ? ROLE_OMP_LOCK
                   : ROLE_OPENMP;
    if (patterns_match(MPI_LIBRARIES, file) &&
        patterns_match("MPI_*,PMPI_*,mpi_*,pmpi_*,ompi_*_f", name))
        return ROLE_MPI_CALL;
    if (patterns_match("takt::*,takt_*", name)) /* Inlined from takt's headers. */
        return ROLE_TAKT;
    if (patterns_match(OUTLINED_NAMES, name))
        return ROLE_OUTLINED;
    /* CUDA's runtime is usually linked into the program. */
    if (patterns_match("libcuda.so*,libcudart*,libcupti*", file) ||
        patterns_match("cudaLaunch*,__cudaLaunch*,__device_stub__*,cudaGraphLaunch*,cudaMemcpy*,"
                       "cudaMemset*,cudaMalloc*,cudaHostAlloc,cudaFree*,cuda*Synchronize*",
                       name))
        return patterns_match("cu*Synchronize*", name) ? ROLE_GPU_WAIT : ROLE_CUDA;
    bool starts = patterns_match("_start,execute_native_thread_routine,*std::thread::_*,"
                                 "*std::__invoke*,_M_run,_M_invoke*,__invoke*,runtime.goexit*,"
                                 "__libc_start_*,start_thread,__clone*,clone,clone3",
                                 name) ||
                  (is_unnamed && patterns_match("libstdc++*", file));
    return starts ? ROLE_STARTER : ROLE_PROGRAM;
}

/* With its debug symbols, libc's `write` is "__GI___libc_write". */
static const char *public_name(const char *name) {
    static const char *const prefixes[] = {"GI_", "libc_", "IO_new_", "IO_", "new_"};
    if (patterns_match("*pthread_clockjoin_ex", name))
        return "pthread_join";
    if (patterns_match("*sem_wait_slow*", name))
        return "sem_wait";
    if (*name != '_' || patterns_match("_dl_*,_exit", name))
        return name;
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        name += strspn(name, "_");
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            name += strlen(prefixes[i]);
    }
    return name + strspn(name, "_");
}

static struct stack_frame describe(struct profile *profile, const struct image_module *module,
                                   uint32_t function) {
    struct arena *arena = profile->arena;
    const char *name = profile->names.items[function];
    const char *path = module->kind == MODULE_GENERATED ? GENERATED_CODE
                       : module->kind == MODULE_PYTHON  ? PYTHON_INTERPRETER
                                                        : module->path;
    const char *file = *path ? basename(path) : "[anonymous]";
    bool is_folded = function_is_interpreters(module, name);
    bool is_unnamed =
        !is_folded && strncmp(name, file, strlen(file)) == 0 &&
        (module->kind == MODULE_GENERATED || strncmp(name + strlen(file), "+0x", 3) == 0);
    enum frame_role role = is_folded                       ? ROLE_INTERPRETER
                           : module->kind == MODULE_PYTHON ? ROLE_PYTHON
                                                           : role_of(path, name, is_unnamed);
    char *unnamed = is_unnamed ? arena_format(arena, *file == '(' ? "%s" : "(%s)", file) : NULL;
    const char *shown = is_unnamed              ? unnamed
                        : is_folded             ? PYTHON_INTERPRETER
                        : role == ROLE_LIBC     ? public_name(name)
                        : role == ROLE_MPI_CALL ? name + (*name == 'P' || *name == 'p')
                                                : name;
    struct stack_frame frame = {function,
                                texts_add(arena, &profile->names, shown),
                                texts_add(arena, &profile->names, file),
                                texts_add(arena, &profile->names, path),
                                .first_line =
                                    role == ROLE_PYTHON ? (uint32_t)module->build.size : 0,
                                .role = (uint8_t)role,
                                is_unnamed,
                                module->kind == MODULE_PYTHON,
                                .is_known = true};
    arena_free(unnamed);
    return frame;
}

static void add_places(struct frame_cache *cache, const struct image_module *module, uint32_t place,
                       struct stack *stack) {
    struct symbols *symbols = cache->symbols;
    struct arena *arena = symbols->profile->arena;
    ARRAY_RESERVE(arena, cache->places, symbols->places.count);
    do {
        struct stack_frame *known = &cache->places.items[place];
        if (!known->is_known) {
            *known = describe(symbols->profile, module, symbols->places.items[place].function);
            known->place = place;
        }
        *ARRAY_PUSH(arena, stack->frames) = *known;
    } while (symbols->places.items[place++].inlined);
}

static bool is_takts(const struct stack_frame *frame) {
    return frame->role == ROLE_TAKT || frame->role == ROLE_WRAPPER;
}

/* A stripped program's `_start` has no name, and calls libc. */
static size_t hide_start(struct stack *stack) {
    struct stack_frame *frames = stack->frames.items;
    size_t count = stack->is_partial ? 0 : stack->frames.count;
    size_t start = count > 1 && frames->is_unnamed && frames[1].role == ROLE_LIBC;
    start |= count > 1 && frames->role == ROLE_INTERPRETER && frames[1].role == ROLE_LIBC;
    while (start < count && (frames[start].role == ROLE_LIBC ||
                             frames[start].role == ROLE_STARTER || is_takts(&frames[start])))
        start++;
    for (size_t i = 0; i < start; i++)
        frames[i].is_hidden = true;
    return start;
}

/* Of a run of frames in libc, only the function that the program called is shown. The interpreter
 * is shown only while it runs no Python. */
static void hide_plumbing(struct stack *stack) {
    enum frame_role above = ROLE_PROGRAM;
    bool has_python = false;
    FOR_EACH (frame, stack->frames)
        has_python |= frame->role == ROLE_PYTHON;
    stack->start = hide_start(stack);
    for (size_t i = stack->start; i < stack->frames.count; i++) {
        struct stack_frame *frame = &stack->frames.items[i];
        bool in_plumbing = above == ROLE_LIBC || above == ROLE_TAKT || above == ROLE_OPENMP ||
                           above == ROLE_OMP_LOCK;
        if (above == ROLE_OMP_LOCK)
            frame->role = ROLE_LIBC;
        frame->is_hidden =
            is_takts(frame) || frame->role == ROLE_OPENMP ||
            (frame->role == ROLE_LIBC && in_plumbing) ||
            (frame->role == ROLE_INTERPRETER && (has_python || above == ROLE_INTERPRETER));
        if (!(in_plumbing && frame->is_hidden))
            above = frame->role;
    }
}

void stack_trace(struct frame_cache *cache, const struct image *image, uint32_t *places,
                 uint32_t index, struct stack *stack) {
    struct profile *profile = cache->symbols->profile;
    stack->frames.count = 0;
    stack->is_partial = false;
    stack->callers = 0;
    for (; image->frames.items[index].parent != NONE; index = image->frames.items[index].parent) {
        const struct image_frame *frame = &image->frames.items[index];
        stack->is_partial |= frame->module == STACK_PARTIAL;
        if (frame->module == STACK_KERNEL || frame->module == STACK_OTHER) {
            uint32_t name = texts_add(profile->arena, &profile->names,
                                      frame->module == STACK_KERNEL ? "(kernel)" : "(other)");
            *ARRAY_PUSH(profile->arena, stack->frames) =
                (struct stack_frame){name, name, NONE, .library_path = NONE};
        }
        if (frame->module >= FIRST_STACK_MARK)
            continue;
        const struct image_module *module = &image->modules.items[frame->module];
        if (!places[index])
            places[index] = 1 + symbols_find(cache->symbols, image, frame->module, frame->address);
        if (stack->frames.count)
            stack->callers = hash_word(stack->callers + places[index]);
        add_places(cache, module, places[index] - 1, stack);
    }
    struct stack_frame *frames = stack->frames.items;
    for (size_t i = 0, last = stack->frames.count - 1; i < stack->frames.count / 2; i++) {
        struct stack_frame inner = frames[i];
        frames[i] = frames[last - i];
        frames[last - i] = inner;
    }
    hide_plumbing(stack);
}

size_t stack_start_of_mpi(const struct stack *stack, bool has_region) {
    const struct stack_frame *frames = stack->frames.items;
    size_t start = stack->frames.count;
    for (size_t i = stack->start; i < stack->frames.count; i++) {
        bool enters = frames[i].role == ROLE_TAKT || frames[i].role == ROLE_WRAPPER;
        if (frames[i].role == ROLE_MPI_CALL)
            return MIN(start, i);
        if (has_region && enters && start == stack->frames.count)
            start = i;
    }
    return start;
}

/* A thread that CUDA has started is not in a call, and may run the program's callbacks. */
size_t stack_start_of_cuda(const struct stack *stack) {
    size_t at = stack->start;
    while (at < stack->frames.count && stack->frames.items[at].role != ROLE_CUDA &&
           stack->frames.items[at].role != ROLE_GPU_WAIT)
        at++;
    return at == stack->start && !stack->is_partial ? stack->frames.count : at;
}
