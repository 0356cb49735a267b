#include "base/job.h"

#include "base/system.h"

#include "base/text.h"

#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct block {
    struct block *previous;
    struct block *next;
    size_t size;
    void (*release)(void *memory);
};

struct job {
    struct block blocks; /* The head of a ring, newest first. */
    jmp_buf escape;
    char *message;
    int code;
};

static NOINLINE void attempt(struct job *job, void (*work)(struct job *job, void *data),
                             void *data) {
    if (setjmp(job->escape) == 0)
        work(job, data);
}

int job_run(void (*work)(struct job *job, void *data), void *data, char message[JOB_MESSAGE_SIZE]) {
    struct job job = {.blocks = {&job.blocks, &job.blocks, 0, NULL}, .message = message};
    *message = 0;
    own_work_depth++;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    /* Numbers are always in the C form. The character type serves only to measure names. */
    locale_t plain = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!plain)
        plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t before = uselocale(plain);

    attempt(&job, work, data);

    for (struct block *block = job.blocks.next, *next; block != &job.blocks; block = next) {
        next = block->next;
        job_free(block + 1);
    }
    uselocale(before);
    if (plain)
        freelocale(plain);
    pthread_setcancelstate(cancel_state, NULL);
    own_work_depth--;
    return job.code;
}

void job_fail(struct job *job, int code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(job->message, JOB_MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    job->code = -code;
    longjmp(job->escape, 1);
}

/* Makes a block, or enlarges one, and zeroes what is new. */
static void *resize(struct job *job, struct block *block, size_t count, size_t size) {
    size_t bytes;
    struct block *moved = NULL;
    struct block old = block ? *block : (struct block){&job->blocks, job->blocks.next, 0, NULL};
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2)
        moved = realloc(block, sizeof *moved + bytes);
    if (!moved)
        job_fail(job, ENOMEM, "out of memory");
    memset((char *)(moved + 1) + old.size, 0, bytes - old.size);
    *moved = old;
    moved->size = bytes;
    moved->previous->next = moved;
    moved->next->previous = moved;
    return moved + 1;
}

void *job_alloc(struct job *job, size_t count, size_t size) {
    return resize(job, NULL, count, size);
}

void job_free(void *memory) {
    if (!memory)
        return;
    struct block *block = (struct block *)memory - 1;
    if (block->release)
        block->release(memory);
    block->previous->next = block->next;
    block->next->previous = block->previous;
    free(block);
}

void *job_resource(struct job *job, size_t size, void (*release)(void *memory)) {
    struct block *memory = job_alloc(job, 1, size);
    memory[-1].release = release;
    return memory;
}

void *job_reserve(struct job *job, void *items, size_t count, size_t size) {
    if (!items)
        return job_alloc(job, count, size);
    struct block *block = (struct block *)items - 1;
    size_t room = block->size / size;
    return count <= room ? items : resize(job, block, MAX(count, room + room / 2), size);
}

char *job_copy(struct job *job, const char *text, size_t length) {
    return memcpy(job_alloc(job, length + 1, 1), text, length);
}

char *job_format(struct job *job, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t size = (size_t)MAX(length, 0) + 1;
    char *text = job_alloc(job, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

char *job_quote(struct job *job, const char *text) {
    char safe[320];
    text_escape(text, safe, sizeof safe);
    return job_copy(job, safe, strlen(safe));
}
