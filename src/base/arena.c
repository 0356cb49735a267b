#include "base/arena.h"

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
    void (*release)(void *memory);
    size_t size; /* Last, where arena_reserve looks for it. */
};

struct arena {
    struct block blocks; /* The head of a ring, newest first. */
    jmp_buf escape;
    char *message;
    int code;
};

static NOINLINE void attempt(struct arena *arena, void (*work)(struct arena *arena, void *data),
                             void *data) {
    if (setjmp(arena->escape) == 0)
        work(arena, data);
}

int arena_run(void (*work)(struct arena *arena, void *data), void *data,
              char message[ARENA_MESSAGE_SIZE]) {
    struct arena arena = {.blocks = {&arena.blocks, &arena.blocks, NULL, 0}, .message = message};
    *message = 0;
    own_work_depth++;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    /* Numbers are always in the C form. The character type serves only to measure names. */
    locale_t plain = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!plain)
        plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t before = uselocale(plain);

    attempt(&arena, work, data);

    for (struct block *block = arena.blocks.next, *next; block != &arena.blocks; block = next) {
        next = block->next;
        arena_free(block + 1);
    }
    uselocale(before);
    if (plain)
        freelocale(plain);
    pthread_setcancelstate(cancel_state, NULL);
    own_work_depth--;
    return arena.code;
}

void arena_fail(struct arena *arena, int code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(arena->message, ARENA_MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    arena->code = -code;
    longjmp(arena->escape, 1);
}

/* Makes a block, or enlarges one, and zeroes what is new. */
static void *resize(struct arena *arena, struct block *block, size_t count, size_t size) {
    size_t bytes;
    struct block *moved = NULL;
    struct block old = block ? *block : (struct block){&arena->blocks, arena->blocks.next, NULL, 0};
    if (!__builtin_mul_overflow(count, size, &bytes) && bytes < SIZE_MAX / 2)
        moved = realloc(block, sizeof *moved + bytes);
    if (!moved)
        arena_fail(arena, ENOMEM, "out of memory");
    memset((char *)(moved + 1) + old.size, 0, bytes - old.size);
    *moved = old;
    moved->size = bytes;
    moved->previous->next = moved;
    moved->next->previous = moved;
    return moved + 1;
}

void *arena_alloc(struct arena *arena, size_t count, size_t size) {
    return resize(arena, NULL, count, size);
}

void arena_free(void *memory) {
    if (!memory)
        return;
    struct block *block = (struct block *)memory - 1;
    if (block->release)
        block->release(memory);
    block->previous->next = block->next;
    block->next->previous = block->previous;
    free(block);
}

void *arena_resource(struct arena *arena, size_t size, void (*release)(void *memory)) {
    struct block *memory = arena_alloc(arena, 1, size);
    memory[-1].release = release;
    return memory;
}

void *arena_enlarge(struct arena *arena, void *items, size_t count, size_t size) {
    if (!items)
        return arena_alloc(arena, count, size);
    struct block *block = (struct block *)items - 1;
    size_t room = block->size / size;
    return resize(arena, block, MAX(count, room + room / 2), size);
}

char *arena_copy(struct arena *arena, const char *text, size_t length) {
    return memcpy(arena_alloc(arena, length + 1, 1), text, length);
}

char *arena_format(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    size_t size = (size_t)MAX(length, 0) + 1;
    char *text = arena_alloc(arena, size, 1);
    va_start(arguments, format);
    vsnprintf(text, size, format, arguments);
    va_end(arguments);
    return text;
}

char *arena_quote(struct arena *arena, const char *text) {
    char safe[320];
    text_escape(text, safe, sizeof safe);
    return arena_copy(arena, safe, strlen(safe));
}
