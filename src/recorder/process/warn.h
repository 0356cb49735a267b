/* Telling the user what went wrong, without disturbing the program. The sampler's handler calls
 * these too, so their formats are those of base/format.h. */
#pragma once

#include "store/format.h"

/* Remembers which file is stderr, so that no message goes to a file that later takes its place. */
void warn_start(void);

/* Writes to stderr as it is, or as one line that begins with "takt: ". */
void say_raw(const char *text, size_t length);
void say(const char *format, ...) PRINTF(1, 2);

/* Counts an incident. Returns true for the first of its kind, which the caller then describes
 * with warn(). Needs no lock. */
bool incident(enum incident kind);
bool incidents(enum incident kind, uint64_t count);

/* Stores a warning in the profile, and prints it unless `takt run` will. Takes the lock. */
void warn(enum incident kind, const char *format, ...) PRINTF(2, 3);

/* Bad settings are found before there is a profile to store them in, so they are held. */
void warn_about_setting(const char *message);
void say_settings_warnings(void);
void store_settings_warnings(void);

/* Room for a name in a warning, as text_escape gives it. */
enum {
    SHOWN_SIZE = 120
};
