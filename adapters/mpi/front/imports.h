/* The words in which the loader has put the addresses of MPI's functions, in any loaded object. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct import {
    void **word;
    void *value;
    bool weak;
    size_t order; /* Of the object. */
    char name[48];
    char *path; /* Of the object. The program's own is empty. */
    struct import *next;
};

/* Each field that is set narrows the search. */
struct import_query {
    const char *prefix; /* Of the name, in either case. Must be set. */
    bool weak;
    const void *value;
    const void *object; /* Any address inside it. */
};

/* A list for imports_free. One object's imports stand together. */
struct import *imports_find(const struct import_query *query);
void imports_free(struct import *list);

/* Returns false if the word cannot be written. One that was unloaded meanwhile is left alone. */
bool import_set(const struct import *import, void *value);

/* How many objects were loaded before the one that holds this address. For NULL, how many are. */
size_t object_order(const void *address);

/* A handle for dlsym and dlclose, or NULL. The first is for the object that holds an address. */
void *object_open(const void *address);
void *object_open_nth(size_t order);
