#include "recorder/process/warn.h"

#include "base/format.h"
#include "base/text.h"
#include "recorder/process/state.h"

#include <errno.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MESSAGE_SIZE = 768,
    MOST_HELD = 8
};

static struct stat first_stderr;
static char held[MOST_HELD][MESSAGE_SIZE / 2];
static size_t held_count;

void warn_start(void) {
    fstat(STDERR_FILENO, &first_stderr);
}

/* Takes back the signal that a failed write has raised, before the program can see it. */
static void swallow(int number) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    sigtimedwait(&one, NULL, &(struct timespec){0});
}

void say_raw(const char *text, size_t length) {
    struct signal_guard guard;
    signal_guard_begin(&guard);
    struct stat now;
    if (fstat(STDERR_FILENO, &now) == 0 && now.st_dev == first_stderr.st_dev &&
        now.st_ino == first_stderr.st_ino) {
        int error = write_all(STDERR_FILENO, text, length);
        if (error == -EPIPE || error == -EFBIG)
            swallow(error == -EPIPE ? SIGPIPE : SIGXFSZ);
    }
    signal_guard_end(&guard);
}

void say(const char *format, ...) {
    char line[MESSAGE_SIZE + 16] = "takt: ";
    size_t length = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    format_list(line + length, MESSAGE_SIZE, format, arguments);
    va_end(arguments);
    length = strlen(line);
    line[length] = '\n';
    say_raw(line, length + 1);
}

bool incident(enum incident kind) {
    return incidents(kind, 1);
}

bool incidents(enum incident kind, uint64_t count) {
    struct process_header *header = process_header();
    if (!header)
        return false;
    FETCH_ADD(header->incidents[kind], count);
    if (kind == INCIDENT_REENTRY && !own_work_depth)
        STORE(header->interrupted, true);
    uint32_t bit = 1U << kind;
    return !(LOAD(process->warned) & bit) &&
           !(__atomic_fetch_or(&process->warned, bit, __ATOMIC_RELAXED) & bit);
}

static void store_warning(enum incident kind, const char *text) {
    size_t size = strlen(text) + 1;
    struct warning_record *warning = process_reserve(RECORD_WARNING, sizeof *warning + size);
    if (!warning)
        return;
    warning->incident = kind;
    warning->generation = process->store.header->generation;
    memcpy(warning->text, text, size);
    chunks_publish(&process->chunks);
}

void warn(enum incident kind, const char *format, ...) {
    char text[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    format_list(text, sizeof text, format, arguments);
    va_end(arguments);
    struct signal_guard guard;
    process_lock(&guard);
    store_warning(kind, text);
    process_unlock(&guard);
    if (!recorder.supervised)
        say("%s", text);
}

void warn_about_setting(const char *message) {
    if (held_count < MOST_HELD)
        text_copy(held[held_count++], sizeof held[0], message);
}

void say_settings_warnings(void) {
    for (size_t i = 0; i < held_count; i++)
        say("%s", held[i]);
}

void store_settings_warnings(void) {
    for (size_t i = 0; i < held_count; i++)
        store_warning(INCIDENT_ROOM, held[i]);
}
