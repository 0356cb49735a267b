/* The MPI library's own functions and constants. The wrappers link no MPI, since a program may have
 * loaded its own where a library that is loaded later cannot see it. */
#pragma once

#include "base/compiler.h"

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All are local: none of them communicates. */
/* clang-format off */
#define LIBRARY_FUNCTIONS(X) \
    X(Initialized) X(Finalized) X(Query_thread) X(Get_library_version) X(Comm_rank) X(Comm_size) \
    X(Comm_remote_size) X(Comm_test_inter) X(Comm_group) X(Comm_remote_group) X(Group_size) \
    X(Group_translate_ranks) X(Group_free) X(Type_size_x) X(Type_get_envelope) X(Get_elements_x) \
    X(Status_set_elements_x) X(Status_set_cancelled) X(Test_cancelled) X(Request_get_status) \
    X(Error_class) X(Topo_test) X(Cartdim_get) X(Cart_shift) X(Graph_neighbors_count) \
    X(Dist_graph_neighbors_count) X(Info_get)
/* clang-format on */

#define DECLARE_FUNCTION(name) __typeof__(PMPI_##name) *(name);

struct library {
    void *handle;
    LIBRARY_FUNCTIONS(DECLARE_FUNCTION)
    MPI_Comm world;
    MPI_Comm no_comm;
    MPI_Request no_request;
    MPI_Datatype no_type;
    MPI_Datatype byte;
    MPI_Op no_op;
    MPI_Info no_info;
    int (*raise_errors)(int count, MPI_Request *requests, const char *call); /* Or NULL. */
};

extern struct library mpi;

bool library_attach(void *handle);

/* A handle, which is a pointer in one MPI and an int in another, as a key that is not 0. */
#define KEY_OF(handle) ((uint64_t)(uintptr_t)(handle) << 1 | 1)

/* To ask MPI about a null handle would raise an error, and not the one that the program is due. */
ALWAYS_INLINE bool is_comm(MPI_Comm comm) {
    return comm && comm != mpi.no_comm;
}

bool is_of_class(int code, int wanted);

/* The data in `count` elements, without the gaps. A null type has none. */
int64_t bytes_of(MPI_Count count, MPI_Datatype type);

int64_t operand_bytes(MPI_Op op, MPI_Count count, MPI_Datatype type);

/* Guards what the threads of the program share. Its holder's heap use is takt's own. */
void lock_tables(void);
void unlock_tables(void);
