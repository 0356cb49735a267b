/* The words in which the loader has put the addresses of functions, in any loaded object, and the
 * symbols that it takes them from. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct import {
    void **word;
    void *value;
    void *definition; /* That of the query's `defined_by`. */
    uintptr_t bias;   /* What a symbol's word lacks of its value. */
    bool weak;
    size_t order; /* Of the object. */
    char name[48];
    char *path; /* Of the object. The program's own is empty. */
    struct import *next;
};

/* Each field that is set narrows the search. */
struct import_query {
    const char *name;   /* The whole name. One of these two must be set. */
    const char *prefix; /* Of the name, in either case. */
    bool weak;
    const void *value;
    const void *object; /* Any address inside it. */
    size_t first;       /* Objects in this range of orders. */
    size_t end;
    const void *defined_by; /* Only names that the object at this address defines. */
};

/* A list for imports_free. One object's imports stand together. */
struct import *imports_find(const struct import_query *query);

/* The same for the functions that objects define. To set one changes what is bound later. */
struct import *exports_find(const struct import_query *query);

void imports_free(struct import *list);

/* Returns false if the word cannot be written. One that was unloaded meanwhile is left alone. */
bool import_set(const struct import *import, void *value);

/* Sets a function of the object at this address. Returns false if it has none, or cannot. */
bool symbol_set(const void *object, const char *name, void *value);

/* How many objects were loaded before the one that holds this address. For NULL, how many are. */
size_t object_order(const void *address);

/* The path of the object that holds an address. It is empty for the program, and for none. */
const char *object_path(const void *address);

/* A handle for dlsym and dlclose, or NULL. The first is for the object that holds an address. */
void *object_handle(const void *address);
void *object_handle_nth(size_t order);
