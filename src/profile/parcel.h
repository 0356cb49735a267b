/* Bytes for another rank of the same job, written and read in order. */
#pragma once

#include "base/map.h"

struct parcel {
    struct job *job;
    char *bytes;
    size_t size;
    size_t taken;
};

void parcel_put(struct parcel *parcel, const void *bytes, size_t size);
void parcel_put_number(struct parcel *parcel, uint64_t number);
void parcel_put_text(struct parcel *parcel, const char *text);
void parcel_put_texts(struct parcel *parcel, const struct texts *texts);

/* These fail the job if the parcel ends too soon. A text lies in the parcel. */
void parcel_take(struct parcel *parcel, void *bytes, size_t size);
uint64_t parcel_take_number(struct parcel *parcel);
const char *parcel_take_text(struct parcel *parcel);

/* A number that must be below `limit`. */
uint32_t parcel_take_index(struct parcel *parcel, size_t limit);

typedef ARRAY(uint32_t) index_list;

/* Adds the sender's texts to `texts`, and returns the index that each has there. */
index_list parcel_take_texts(struct parcel *parcel, struct texts *texts);
