/* Names as text shows them: safe for a terminal, and no wider than their room. */
#pragma once

#include "reader/table/column.h"

/* How many columns a text takes, once its names are escaped. */
int shown_width(const char *shown);

/* A name, escaped. If it is too wide, a C++ function loses its arguments and then its scopes, and
 * any other name its middle. */
char *name_shown(struct arena *arena, const char *name, int room);

/* Valid UTF-8 with no control characters, however long. */
char *name_safe(struct arena *arena, const char *name);

/* The last `most` names of a path, as in "... > solve > sweep", each shown in `room` columns. With
 * no room given, they are left as they are, for a label. */
char *path_joined(struct arena *arena, text_list path, size_t most, int room);

/* Any list, with commas. */
char *list_joined(struct arena *arena, text_list list, int room);

/* Cuts the middle out of a text that is escaped already. It returns `shown` if that fits. */
const char *shown_within(struct arena *arena, const char *shown, int room);
