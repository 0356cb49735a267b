/* With takt inside the launcher, nothing would bring it to spawned ranks. So their command is put
 * behind takt's, which sets its variables and executes it. */
#pragma once

#include "mpi/back/library.h"

/* Each changes its call's arguments if need be, and returns the memory to free after the call. */
void *spawn_amend(const char **command, char ***words, MPI_Info info, int root, MPI_Comm comm);
void *spawn_amend_multiple(int count, char ***commands, char ****words, const MPI_Info *infos,
                           int root, MPI_Comm comm);
void spawn_release(void **memory);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define SPAWN(...)                                                                                 \
    __attribute__((cleanup(spawn_release), unused)) void *amended = spawn_amend(__VA_ARGS__)
#define SPAWN_MULTIPLE(...)                                                                        \
    __attribute__((cleanup(spawn_release), unused)) void *amended =                                \
        spawn_amend_multiple(__VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */
