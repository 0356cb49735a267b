/* The takt command: picks a subcommand, and turns its failure into a message. */
#include "cli/cli.h"

#include "base/quantity.h"
#include "cli/unknown.h"
#include "reader/output/output.h"

#include <string.h>
#include <takt/common.h>

static const struct command *const commands[] = {
    &run_command,   &attach_command, &report_command,   &diff_command,
    &scale_command, &top_command,    &stacks_command,   &export_command,
    &ctl_command,   &doctor_command, &compress_command, &pack_command};

static void print_usage(FILE *stream) {
    fputs("usage: takt COMMAND [OPTIONS]\n\nA profiler for scientific and parallel programs.\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'takt COMMAND --help' lists a command's options, and 'takt --version' the version.\n",
          stream);
}

struct invocation {
    char **words;
    int status;
};

static int dispatch(struct arena *arena, char **words) {
    static char *help[] = {"--help", NULL};
    if (!*words) {
        print_usage(stderr);
        return 2;
    }
    if (choice_parse(*words, "--version|version") >= 0) {
        printf("takt %d.%d.%d\n", TAKT_VERSION_MAJOR, TAKT_VERSION_MINOR, TAKT_VERSION_PATCH);
        return 0;
    }
    bool helping = choice_parse(*words, "help|--help|-h") >= 0;
    if (helping && !*++words) {
        print_usage(stdout);
        return 0;
    }
    struct nearest nearest = {.word = *words};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        if (choice_parse(*words, commands[i]->name) == 0)
            return commands[i]->run(arena, helping ? help : words + 1);
        nearest_offer(&nearest, commands[i]->name);
    }
    refuse_unknown_command(arena, &nearest);
}

static void work(struct arena *arena, void *data) {
    struct invocation *invocation = data;
    invocation->status = dispatch(arena, invocation->words);
    output_check(arena, stdout, "the standard output");
}

int main(int count, char **words) {
    struct invocation invocation = {.words = words + (count > 0)};
    char message[ARENA_MESSAGE_SIZE];
    if (arena_run(work, &invocation, message) == 0)
        return invocation.status;
    fprintf(stderr, "takt: %s\n", message);
    return 2;
}
