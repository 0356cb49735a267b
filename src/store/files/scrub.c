#include "store/files/scrub.h"

#include "store/events.h"
#include "store/lives.h"

#include <string.h>

static void scrub_page(struct trace_block *page, bool keep) {
    if (!keep || !page->sequence)
        *page = (struct trace_block){page->record, .used = sizeof *page};
    if (page->used >= sizeof *page && page->used < page->record.size)
        memset((char *)page + page->used, 0, page->record.size - page->used);
}

static void scrub_estimate(struct estimate *estimate) {
    size_t kept = offsetof(struct estimate, call);
    estimate->due = 0;
    memset((char *)estimate + kept, 0, sizeof *estimate - kept);
}

static void scrub_record(struct record *record, bool keep_trace) {
    if (record->type == RECORD_NAME) {
        struct name_record *name = (struct name_record *)record;
        name->key = name->hash = 0;
    } else if (record->type == RECORD_NODE && record->size >= sizeof(struct node)) {
        struct node *node = (struct node *)record;
        node->label = NULL;
        node->histogram = NULL;
        node->entry = (struct entry){0};
        node->usual_max = node->usual_min = 0;
        if (record->size >= sizeof(struct budgeted_node))
            scrub_estimate(&((struct budgeted_node *)record)->estimate);
    } else if (record->type == RECORD_CELL) {
        ((struct counter_cell *)record)->entry = (struct entry){0};
    } else if (record->type == RECORD_HISTOGRAM || record->type == RECORD_OVERFLOW) {
        ((struct overflow_record *)record)->next = NULL;
    } else if (record->type == RECORD_LIFE && record->size >= sizeof(struct life_record)) {
        ((struct life_record *)record)->cursor_at = 0;
    } else if (record->type == RECORD_TRACE_PAGE) {
        scrub_page((struct trace_block *)record, keep_trace);
    }
}

static bool is_sound(const struct record *record, size_t room) {
    return room >= RECORD_UNIT && record->size && record->size % RECORD_UNIT == 0 &&
           record->size <= room;
}

/* What is cut or damaged is left for the reader to judge. */
void scrub_process(char *bytes, size_t size, bool keep_trace) {
    struct process_header *header = (struct process_header *)bytes;
    memset(header->staged, 0, sizeof header->staged);
    if (!keep_trace)
        header->traced = header->trace_size = 0;
    for (size_t at = sizeof *header; is_sound((struct record *)(bytes + at), size - at);) {
        struct chunk *chunk = (struct chunk *)(bytes + at);
        size_t used = MIN(MAX(chunk->used, sizeof *chunk), chunk->record.size);
        size_t end = at + chunk->record.size;
        chunk->previous = NULL;
        memset(bytes + at + used, 0, chunk->record.size - used);
        for (at += sizeof *chunk; is_sound((struct record *)(bytes + at), end - at);
             at += ((struct record *)(bytes + at))->size)
            scrub_record((struct record *)(bytes + at), keep_trace);
        at = end;
    }
}
