/* What the subcommands share. Each runs as a job, and a failed job is exit status 2. */
#pragma once

#include "base/arena.h"
#include "base/option.h"
#include "reader/report/report.h"

/* A table of options, and the struct that it fills. */
struct flag_section {
    const char *title; /* NULL ends a list. */
    const struct option_row *table;
    void *target;
    bool exported; /* A flag also sets its TAKT_* variable, for the program. */
};

struct command {
    const char *name;
    const char *operands;
    const char *summary;
    /* `words` are those after the command's name. Returns the exit status. */
    int (*run)(struct arena *arena, char **words);
};

extern const struct command run_command;
extern const struct command attach_command;
extern const struct command report_command;
extern const struct command ctl_command;
extern const struct command export_command;
extern const struct command compress_command;
extern const struct command diff_command;
extern const struct command scale_command;
extern const struct command top_command;
extern const struct command stacks_command;
extern const struct command pack_command;
extern const struct command doctor_command;

/* Reads the flags, or prints the help and returns NULL. Otherwise returns the operands, ending in
 * NULL. Under `program_follows`, the first operand ends the flags. */
char **flags_parse(struct arena *arena, const struct command *command,
                   const struct flag_section *sections, char **words, bool program_follows);

/* The same help as a manual page, which the build asks for with --help=man. */
void manual_print(const struct command *command, const struct flag_section *sections);

/* The profile that the operands name, or else the newest one in this folder. */
const char *profile_operand(struct arena *arena, char **operands);

/* Opens a profile that the user has named, which may be a bundle. `rank` is one rank, or -1. */
struct profile *open_named(struct arena *arena, const char *path, int64_t rank);

/* Gives `use` the report on a profile, and frees it, so that many take no more memory than one. */
void with_report(struct arena *arena, const char *path, struct query query,
                 void (*use)(const struct report *report, void *data), void *data);

/* `output` is the file that was named, or NULL. */
void refuse_page_on_terminal(struct arena *arena, enum format format, const char *output);

/* For outputs that cannot hold the warnings themselves. */
void print_warnings(const struct texts *warnings);
