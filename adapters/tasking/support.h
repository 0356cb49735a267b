/* Memory and symbols for the adapters of task runtimes. Every call keeps errno. */
#pragma once

#include <link.h>
#include <stddef.h>
#include <stdint.h>

/* Zeroed memory that --heap does not count, or NULL. */
void *own_alloc(size_t size);
void own_free(void *block);

/* A loaded object, which its dynamic section identifies. All zero is none. */
struct object {
    const ElfW(Dyn) * dynamic;
    uintptr_t bias;
    const char *path;
};

/* The object that holds an address. Unlike the calls below, this one cannot wait for a dlopen whose
 * constructors are in turn waiting for the calling thread. */
struct object object_at(const void *address);

/* A handle for dlsym on an object and its dependencies, or NULL. */
void *object_open(struct object object);

/* A symbol of an object or of its dependencies, or NULL. */
void *object_symbol(struct object object, const char *name);

/* The first definition of a symbol after this adapter's own, even in an object that was loaded
 * with RTLD_LOCAL, or NULL. */
void *symbol_elsewhere(const char *name);

/* Ends the process as the loader would have, had this adapter not stood in for `name`. */
_Noreturn void symbol_missing(const char *name);
