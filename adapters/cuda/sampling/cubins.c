#include "cuda/sampling/cubins.h"

#include "gpu/tables.h"

#include <elf.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PADDING = 4096
};

struct cubin {
    struct cubin *older;
    uint64_t hash;
    size_t size;
    uint64_t weak_hash; /* CUPTI's own, once `hashed`. */
    bool hashed;
    size_t padded_size; /* 0 until its first lookup. */
    uint64_t padded_hash;
    char bytes[]; /* With MOST_PADDING zeros after them. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cubin *newest;
static struct registry by_hash;

static void CUPTIAPI on_hash(const void *bytes, size_t size, uint64_t *hash) {
    *hash = key_of(bytes, size);
}

void cubins_set_up(void) {
    cupti.RegisterComputeCrcCallback(on_hash);
}

void cubins_keep(const char *bytes, size_t size) {
    static const char section[] = ".debug_line";
    if (!bytes || size < SELFMAG ||
        (memcmp(bytes, ELFMAG, SELFMAG) == 0 && !memmem(bytes, size, section, sizeof section - 1)))
        return;
    uint64_t hash = key_of(bytes, size);
    pthread_mutex_lock(&lock);
    struct cubin *cubin =
        registry_get(&by_hash, hash) ? NULL : calloc(1, sizeof *cubin + size + MOST_PADDING);
    if (cubin) {
        cubin->older = newest;
        cubin->hash = hash;
        cubin->size = size;
        memcpy(cubin->bytes, bytes, size);
        PUBLISH(newest, cubin);
        registry_put(&by_hash, hash, cubin);
    }
    pthread_mutex_unlock(&lock);
}

static uint64_t weak_hash(const struct cubin *cubin, size_t size) {
    CUpti_GetCubinCrcParams request = {CUpti_GetCubinCrcParamsSize, size, cubin->bytes, 0};
    return cupti.GetCubinCrc(&request) == CUPTI_SUCCESS ? request.cubinCrc : 0;
}

/* For a CUPTI that has not taken our hash. Two that share one get no lines, not each other's. */
static struct cubin *find_by_weak_hash(uint64_t hash) {
    struct cubin *found = NULL;
    for (struct cubin *cubin = ACQUIRE(newest); cubin; cubin = cubin->older) {
        if (!cubin->hashed)
            cubin->weak_hash = weak_hash(cubin, cubin->size);
        cubin->hashed = true;
        if (cubin->weak_hash == hash && found)
            return NULL;
        found = cubin->weak_hash == hash ? cubin : found;
    }
    return found;
}

/* CUPTI caches lines under its weak hash, so each cubin gets a length and a hash of its own. */
static bool pad(struct cubin *cubin) {
    for (size_t size = cubin->size; !cubin->padded_size && size <= cubin->size + MOST_PADDING;
         size++) {
        uint64_t hash = weak_hash(cubin, size);
        const struct cubin *other = ACQUIRE(newest);
        while (other &&
               !(other->padded_size && (other->padded_size == size || other->padded_hash == hash)))
            other = other->older;
        cubin->padded_size = other ? 0 : size;
        cubin->padded_hash = hash;
    }
    return cubin->padded_size;
}

struct source_line cubins_line(uint64_t hash, const char *function, uint64_t offset) {
    struct source_line found = {0};
    struct cubin *cubin = hash ? registry_get(&by_hash, hash) : NULL;
    cubin = cubin ? cubin : find_by_weak_hash(hash);
    if (!cubin || !pad(cubin))
        return found;
    CUpti_GetSassToSourceCorrelationParams request = {CUpti_GetSassToSourceCorrelationParamsSize,
                                                      cubin->bytes, function, cubin->padded_size,
                                                      .pcOffset = offset};
    if (cupti.GetSassToSourceCorrelation(&request) != CUPTI_SUCCESS)
        return found;
    if (request.lineNumber && request.fileName) {
        const char *folder = request.dirName && *request.fileName != '/' ? request.dirName : "";
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s%s", folder,
                 *folder && folder[strlen(folder) - 1] != '/' ? "/" : "", request.fileName);
        found = (struct source_line){takt_adapter_name(path, false), request.lineNumber};
    }
    free(request.fileName);
    free(request.dirName);
    return found;
}
