/* The writer of JSON. Inside an object each value has a key, and elsewhere the key is NULL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* All zero but `stream` is the start of a document. */
struct json {
    FILE *stream;
    bool in_html; /* No "<" is written, so that no name can end a script or open a comment. */
    int depth;
    bool filled; /* The open object or array has a value. */
};

/* `bracket` is one of {[ and then its partner. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

void json_null(struct json *json, const char *key);
void json_flag(struct json *json, const char *key, bool value);
void json_whole(struct json *json, const char *key, int64_t value);

/* null unless it is finite. */
void json_real(struct json *json, const char *key, double value);

/* A name, or with `escaped` a message whose names were escaped when it was made. */
void json_text(struct json *json, const char *key, const char *text, bool escaped);
void json_texts(struct json *json, const char *key, const char *const *texts, size_t count,
                bool escaped);
