/* The rule for bytes, case by case, on three ranks. */
#include "mpi_cases.h"

#include <limits.h>

/* The analyser's model of MPI knows neither persistent requests nor tests. */
/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */

static int out[512];
static int in[512];
static int next;
static int last;
static MPI_Request requests[40];
static MPI_Datatype gappy; /* 6 ints of data, in an extent of 12. */

static void expect_both(int count, int bytes) {
    expect("send", count, bytes);
    expect("recv", count, bytes);
}

static void messages(void) {
    MPI_Status status;
    int flag;
    CASE("derived type, short message") {
        MPI_Sendrecv(out, 2, gappy, next, 1, in, 100, MPI_INT, last, 1, WORLD, &status);
        CHECK(status.MPI_SOURCE == last && status.MPI_TAG == 1 && in[0] == last);
        expect_both(1, 48);
    }
    CASE("part of an element") {
        MPI_Sendrecv(out, 7, MPI_INT, next, 1, in, 2, gappy, last, 1, WORLD, MPI_STATUS_IGNORE);
        expect_both(1, 28);
    }
    CASE("empty message") {
        MPI_Sendrecv_replace(in, 0, MPI_INT, next, 1, last, 1, WORLD, MPI_STATUS_IGNORE);
        expect_both(1, 0);
    }
    CASE("nobody") {
        MPI_Message message;
        MPI_Send(out, 5, MPI_INT, MPI_PROC_NULL, 1, WORLD);
        MPI_Recv(in, 5, MPI_INT, MPI_PROC_NULL, 1, WORLD, MPI_STATUS_IGNORE);
        MPI_Mprobe(MPI_PROC_NULL, 1, WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in, 5, MPI_INT, &message, MPI_STATUS_IGNORE);
        MPI_Send_init(out, 5, MPI_INT, MPI_PROC_NULL, 1, WORLD, &requests[0]);
        MPI_Recv_init(in, 5, MPI_INT, MPI_PROC_NULL, 1, WORLD, &requests[1]);
        MPI_Irecv(in, 5, MPI_INT, MPI_PROC_NULL, 1, WORLD, &requests[2]);
        MPI_Startall(2, requests);
        MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
    }
    CASE("persistent, type freed early") {
        MPI_Datatype triple;
        MPI_Type_contiguous(3, MPI_INT, &triple);
        MPI_Type_commit(&triple);
        MPI_Send_init(out, 2, triple, next, 2, WORLD, &requests[0]);
        MPI_Recv_init(in, 9, triple, MPI_ANY_SOURCE, 2, WORLD, &requests[1]);
        MPI_Type_free(&triple);
        for (int round = 0; round < 4; round++) {
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE); /* Inactive. */
            MPI_Startall(2, requests);
            for (flag = 0; !flag;)
                MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE);
        }
        MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
        expect_both(4, 96);
    }
    CASE("cancelled") {
        MPI_Irecv(in, 5, MPI_INT, last, 3, WORLD, &requests[0]);
        MPI_Cancel(&requests[0]);
        MPI_Wait(&requests[0], &status);
        CHECK(MPI_Test_cancelled(&status, &flag) == MPI_SUCCESS && flag);
    }
    CASE("freed once complete") {
        MPI_Irecv(in, 5, MPI_INT, last, 4, WORLD, &requests[0]);
        MPI_Send(out, 3, MPI_INT, next, 4, WORLD);
        for (flag = 0; !flag;)
            MPI_Request_get_status(requests[0], &flag, MPI_STATUS_IGNORE);
        MPI_Request_free(&requests[0]);
        expect_both(1, 12);
    }
    CASE("many at once") {
        for (int i = 0; i < 20; i++) {
            MPI_Irecv(in + 20 * i, 20, MPI_INT, last, 10 + i, WORLD, &requests[2 * i]);
            MPI_Isend(out, i, MPI_INT, next, 10 + i, WORLD, &requests[2 * i + 1]);
        }
        MPI_Waitall(40, requests, MPI_STATUSES_IGNORE);
        expect_both(20, 190 * 4);
    }
#if MPI_VERSION >= 4
    CASE("large counts") {
        MPI_Sendrecv_c(out, 2, gappy, next, 5, in, 100, MPI_INT, last, 5, WORLD, &status);
        expect_both(1, 48);
    }
    CASE("nonblocking exchange") {
        MPI_Isendrecv(out, 3, MPI_INT, next, 6, in, 3, MPI_INT, last, 6, WORLD, requests);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        expect_both(1, 12);
    }
    CASE("partitioned") {
        MPI_Psend_init(out, 4, 5, MPI_INT, next, 7, WORLD, MPI_INFO_NULL, &requests[0]);
        MPI_Precv_init(in, 2, 10, MPI_INT, last, 7, WORLD, MPI_INFO_NULL, &requests[1]);
        MPI_Startall(2, requests);
        MPI_Pready_range(0, 3, requests[0]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Request_free(&requests[0]);
        MPI_Request_free(&requests[1]);
        expect_both(1, 80);
    }
#endif
}

static int free_attribute(MPI_Comm comm, int key, void *value, void *state) {
    (void)comm, (void)key, (void)value, (void)state;
    return MPI_Barrier(WORLD);
}

static void mistakes(void) {
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CASE("refused") {
        CHECK(MPI_Send(out, 1, MPI_INT, size, 1, comm) != MPI_SUCCESS);
        CHECK(MPI_Send(out, 1, MPI_INT, size, 1, WORLD) != MPI_SUCCESS);
        CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, next, 1, comm) != MPI_SUCCESS);
        CHECK(MPI_Send(out, 1, MPI_INT, next, 1, MPI_COMM_NULL) != MPI_SUCCESS);
        CHECK(MPI_Bcast(in, -1, MPI_INT, 0, comm) != MPI_SUCCESS);
        CHECK(MPI_Wait(NULL, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    }
    CASE("one of two is cut short") {
        MPI_Irecv(in, 5, MPI_INT, last, 1, comm, &requests[0]);
        MPI_Irecv(in + 5, 1, MPI_INT, last, 2, comm, &requests[1]);
        MPI_Send(out, 2, MPI_INT, next, 1, comm);
        MPI_Send(out, 3, MPI_INT, next, 2, comm);
        CHECK(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE) != MPI_SUCCESS);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        expect("send", 2, 20);
        expect("recv", 1, 8);
    }
    CASE("persistent and cut short") {
        MPI_Recv_init(in, 1, MPI_INT, last, 3, comm, requests);
        MPI_Start(requests);
        MPI_Send(out, 3, MPI_INT, next, 3, comm);
        CHECK(MPI_Wait(requests, MPI_STATUS_IGNORE) != MPI_SUCCESS);
        MPI_Wait(requests, MPI_STATUS_IGNORE);
        if (requests[0] != MPI_REQUEST_NULL)
            MPI_Request_free(requests);
        expect("send", 1, 12);
    }
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    CASE("call from a callback") {
        int key;
        MPI_Comm_free(&comm);
        MPI_Comm_dup(WORLD, &comm);
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_attribute, &key, NULL);
        MPI_Comm_set_attr(comm, key, NULL);
        MPI_Comm_free(&comm);
        MPI_Comm_free_keyval(&key);
    }
    CASE("profiling interface") {
        PMPI_Barrier(WORLD);
    }
}

#define COLLECTIVE(bytes, ...) CASE(#__VA_ARGS__)(__VA_ARGS__), expect("coll", 1, bytes)
#define AND_WAIT(call) call, MPI_Wait(requests, MPI_STATUS_IGNORE)
#define IGNORED INT_MAX, MPI_DATATYPE_NULL

static const int counts[] = {1, 2, 4};
static const int places[] = {0, 40, 80};

static void collectives(void) {
    bool root = rank == 1;
    int own = counts[rank];
    const int owns[] = {own, own, own};
    const void *from = root ? MPI_IN_PLACE : out;
    void *to = root ? MPI_IN_PLACE : in;
    MPI_Datatype at_root = root ? MPI_INT : MPI_DATATYPE_NULL;
    MPI_Datatype elsewhere = root ? MPI_DATATYPE_NULL : MPI_INT;
    const int *list = root ? counts : NULL;
    COLLECTIVE(0, MPI_Barrier(WORLD));
    COLLECTIVE(48, MPI_Bcast(in, 2, gappy, 1, WORLD));
    COLLECTIVE(12, MPI_Reduce(from, in, 3, MPI_INT, MPI_MAX, 1, WORLD));
    COLLECTIVE(12, MPI_Allreduce(MPI_IN_PLACE, in, 3, MPI_INT, MPI_MAX, WORLD));
    COLLECTIVE(12, MPI_Exscan(out, in, 3, MPI_INT, MPI_MAX, WORLD));
    COLLECTIVE(28 + 4 * own, MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_MAX, WORLD));
    COLLECTIVE(32, MPI_Reduce_scatter_block(MPI_IN_PLACE, in, 2, MPI_INT, MPI_MAX, WORLD));
    COLLECTIVE(root ? 96 : 24, MPI_Gather(out, 1, gappy, in, 6, at_root, 1, WORLD));
    COLLECTIVE(root ? 32 : 8, MPI_Gather(from, 2, elsewhere, in, 2, at_root, 1, WORLD));
    COLLECTIVE(4 * own + 28 * root,
               MPI_Gatherv(from, own, elsewhere, in, list, places, at_root, 1, WORLD));
    COLLECTIVE(root ? 32 : 8, MPI_Scatter(out, 2, at_root, to, 2, elsewhere, 1, WORLD));
    COLLECTIVE(4 * own + 28 * root,
               MPI_Scatterv(out, list, places, at_root, in, own, MPI_INT, 1, WORLD));
    COLLECTIVE(32, MPI_Allgather(out, 2, MPI_INT, in, 2, MPI_INT, WORLD));
    COLLECTIVE(32, MPI_Allgather(MPI_IN_PLACE, IGNORED, in, 2, MPI_INT, WORLD));
    COLLECTIVE(4 * own + 28,
               MPI_Allgatherv(MPI_IN_PLACE, IGNORED, in, counts, places, MPI_INT, WORLD));
    COLLECTIVE(144, MPI_Alltoall(out, 1, gappy, in, 6, MPI_INT, WORLD));
    COLLECTIVE(48, MPI_Alltoall(MPI_IN_PLACE, IGNORED, in, 2, MPI_INT, WORLD));
    COLLECTIVE(28 + 12 * own,
               MPI_Alltoallv(out, counts, places, MPI_INT, in, owns, places, MPI_INT, WORLD));
    const MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_DOUBLE};
    const MPI_Datatype own_types[] = {types[rank], types[rank], types[rank]};
    const int own_bytes[] = {1, 4, 32};
    COLLECTIVE(37 + 3 * own_bytes[rank],
               MPI_Alltoallw(out, counts, places, types, in, owns, places, own_types, WORLD));
    COLLECTIVE(12, AND_WAIT(MPI_Iallreduce(out, in, 3, MPI_INT, MPI_MAX, WORLD, requests)));
    COLLECTIVE(4 * own + 28 * root, AND_WAIT(MPI_Igatherv(out, own, MPI_INT, in, list, places,
                                                          at_root, 1, WORLD, requests)));
#if MPI_VERSION >= 4
    const MPI_Count wide[] = {1, 2, 4};
    const MPI_Aint far[] = {0, 40, 80};
    COLLECTIVE(4 * own + 28, MPI_Allgatherv_c(out, own, MPI_INT, in, wide, far, MPI_INT, WORLD));
    CASE("persistent collective") {
        MPI_Allgather_init(out, 2, MPI_INT, in, 2, MPI_INT, WORLD, MPI_INFO_NULL, requests);
        for (int round = 0; round < 3; round++)
            AND_WAIT(MPI_Start(requests));
        MPI_Request_free(requests);
        expect("coll", 3, 96);
    }
#endif
}

static void other_shapes(void) {
    MPI_Comm both = one_against_the_rest();
    int root = (int[]){0, MPI_ROOT, MPI_PROC_NULL}[rank];
    COLLECTIVE(rank == 2 ? 0 : 8, MPI_Bcast(in, 2, MPI_INT, root, both));
    COLLECTIVE(rank == 2 ? 0 : 8, MPI_Gather(out, 2, MPI_INT, in, 2, MPI_INT, root, both));
    root = rank ? 0 : MPI_ROOT;
    COLLECTIVE(rank ? 8 : 16, MPI_Scatter(out, 2, MPI_INT, in, 2, MPI_INT, root, both));
    COLLECTIVE(rank ? 16 : 24, MPI_Allgather(out, 2, MPI_INT, in, 2, MPI_INT, both));
    COLLECTIVE(rank ? 16 : 32, MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, both));
    MPI_Comm_free(&both);

    MPI_Comm line;
    MPI_Cart_create(WORLD, 1, &size, (int[]){0}, 0, &line);
    COLLECTIVE(rank == 1 ? 32 : 16, MPI_Neighbor_alltoall(out, 2, MPI_INT, in, 2, MPI_INT, line));
    MPI_Comm_free(&line);
    MPI_Comm star;
    MPI_Graph_create(WORLD, 3, (int[]){2, 3, 4}, (int[]){1, 2, 0, 0}, 0, &star);
    COLLECTIVE(rank ? 16 : 32, MPI_Neighbor_allgather(out, 2, MPI_INT, in, 2, MPI_INT, star));
    MPI_Comm_free(&star);
    MPI_Comm fan;
    MPI_Dist_graph_create_adjacent(WORLD, rank > 0, (int[]){0}, counts, rank ? 0 : 2, (int[]){1, 2},
                                   counts, MPI_INFO_NULL, 0, &fan);
    COLLECTIVE(rank ? 4 * rank : 12, MPI_Neighbor_alltoallv(out, counts, places, MPI_INT, in, &rank,
                                                            places, MPI_INT, fan));
    MPI_Comm_free(&fan);
}

#define ACCESS(count, bytes, ...) CASE(#__VA_ARGS__)(__VA_ARGS__), expect("rma", count, bytes)

static void one_sided(void) {
    MPI_Win window;
    int *base;
    MPI_Win_allocate(sizeof in, sizeof *in, MPI_INFO_NULL, WORLD, &base, &window);
    MPI_Win_lock_all(0, window);
    ACCESS(1, 24, MPI_Put(out, 1, gappy, next, 0, 6, MPI_INT, window));
    ACCESS(0, 0, MPI_Put(out, 1, gappy, MPI_PROC_NULL, 0, 6, MPI_INT, window));
    ACCESS(1, 8, AND_WAIT(MPI_Rget(in, 2, MPI_INT, next, 10, 2, MPI_INT, window, requests)));
    ACCESS(1, 12, MPI_Accumulate(out, 3, MPI_INT, next, 20, 3, MPI_INT, MPI_MAX, window));
    ACCESS(1, 16,
           MPI_Get_accumulate(out, 2, MPI_INT, in + 2, 2, MPI_INT, next, 30, 2, MPI_INT, MPI_MAX,
                              window));
    ACCESS(1, 4, MPI_Fetch_and_op(NULL, in + 4, MPI_INT, next, 40, MPI_NO_OP, window));
    ACCESS(1, 12, MPI_Compare_and_swap(out, out + 1, in + 5, MPI_INT, next, 50, window));
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}

static void files(void) {
    CASE("file") {
        MPI_File file;
        MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
        MPI_File_write_at_all(file, 24 * rank, out, 1, gappy, MPI_STATUS_IGNORE);
        AND_WAIT(MPI_File_iread_at(file, 24 * rank, in, 2, MPI_INT, requests));
        CHECK(in[1] == rank);
        MPI_File_close(&file);
        expect("io", 2, 32);
    }
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int main(void) {
    start_mpi(MPI_THREAD_SINGLE);
    CHECK(size == 3);
    next = (rank + 1) % size;
    last = (rank + 2) % size;
    for (size_t i = 0; i < sizeof out / sizeof *out; i++)
        out[i] = rank;
    MPI_Type_vector(3, 2, 5, MPI_INT, &gappy);
    MPI_Type_commit(&gappy);
    messages();
    mistakes();
    collectives();
    other_shapes();
    one_sided();
    files();
    MPI_Type_free(&gappy);
    return MPI_Finalize();
}
