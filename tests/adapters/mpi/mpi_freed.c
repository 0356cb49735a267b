/* Another thread frees a call's datatype and communicator as the call ends, which MPI allows. To
 * make the timing certain, a tool between takt and MPI starts that thread: this file, with TOOL. */
#include "mpi_cases.h"

#include <pthread.h>

extern MPI_Datatype doomed_type;
extern MPI_Comm doomed_comm;

#ifdef TOOL

MPI_Datatype doomed_type;
MPI_Comm doomed_comm;

static void *free_both(void *unused) {
    MPI_Type_free(&doomed_type);
    MPI_Comm_free(&doomed_comm);
    return unused;
}

#define THEN_FREE(name, parameters, arguments)                                                     \
    int MPI_##name parameters {                                                                    \
        int result = PMPI_##name arguments;                                                        \
        pthread_t thread;                                                                          \
        CHECK(pthread_create(&thread, NULL, free_both, NULL) == 0);                                \
        pthread_join(thread, NULL);                                                                \
        return result;                                                                             \
    }

THEN_FREE(Ssend, (const void *b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c),
          (b, n, t, to, tag, c))
THEN_FREE(Recv, (void *b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Status *s),
          (b, n, t, from, tag, c, s))
THEN_FREE(Irecv, (void *b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Request *r),
          (b, n, t, from, tag, c, r))
THEN_FREE(Mprobe, (int from, int tag, MPI_Comm c, MPI_Message *m, MPI_Status *s),
          (from, tag, c, m, s))
THEN_FREE(Sendrecv_replace,
          (void *b, int n, MPI_Datatype t, int to, int x, int from, int y, MPI_Comm c,
           MPI_Status *s),
          (b, n, t, to, x, from, y, c, s))
THEN_FREE(Allgather,
          (const void *a, int m, MPI_Datatype s, void *b, int n, MPI_Datatype t, MPI_Comm c),
          (a, m, s, b, n, t, c))
THEN_FREE(Comm_split, (MPI_Comm c, int color, int key, MPI_Comm *made), (c, color, key, made))
THEN_FREE(File_write, (MPI_File f, const void *b, int n, MPI_Datatype t, MPI_Status *s),
          (f, b, n, t, s))

#else

#define DOOMED(name)                                                                               \
    MPI_Type_contiguous(3, MPI_INT, &doomed_type);                                                 \
    MPI_Type_commit(&doomed_type);                                                                 \
    MPI_Comm_dup(WORLD, &doomed_comm);                                                             \
    CASE(name)

static int in[3], out[3];

static void messages(void) {
    MPI_Request other, own;
    MPI_Message message;
    DOOMED("send") {
        PMPI_Irecv(in, 3, MPI_INT, 0, 0, doomed_comm, &other);
        MPI_Ssend(out, 1, doomed_type, 0, 0, doomed_comm);
        expect("send", 1, 12);
    }
    PMPI_Wait(&other, MPI_STATUS_IGNORE);
    for (int way = 0; way < 3; way++) {
        DOOMED("receive") {
            PMPI_Isend(out, 3, MPI_INT, 0, 0, doomed_comm, &other);
            if (way == 0) {
                MPI_Recv(in, 1, doomed_type, MPI_ANY_SOURCE, 0, doomed_comm, MPI_STATUS_IGNORE);
            } else if (way == 1) {
                MPI_Irecv(in, 1, doomed_type, MPI_ANY_SOURCE, 0, doomed_comm, &own);
                MPI_Wait(&own, MPI_STATUS_IGNORE);
            } else {
                MPI_Mprobe(0, 0, doomed_comm, &message, MPI_STATUS_IGNORE);
                MPI_Mrecv(in, 3, MPI_INT, &message, MPI_STATUS_IGNORE);
            }
            expect("recv", 1, 12);
        }
        PMPI_Wait(&other, MPI_STATUS_IGNORE);
    }
    DOOMED("exchange") {
        MPI_Sendrecv_replace(in, 1, doomed_type, 0, 0, 0, 0, doomed_comm, MPI_STATUS_IGNORE);
        expect("send", 1, 12);
        expect("recv", 1, 12);
    }
}

/* Reading them early must not raise errors of its own, which would be fatal on the world. */
static void null_handles(void) {
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK(MPI_Send(out, 1, MPI_DATATYPE_NULL, 0, 0, comm) != MPI_SUCCESS);
    CHECK(MPI_Bcast(out, 1, MPI_DATATYPE_NULL, 0, comm) != MPI_SUCCESS);
#ifdef OPEN_MPI /* MPICH does not check the counts. */
    CHECK(MPI_Gatherv(out, 1, MPI_INT, in, NULL, out, MPI_INT, 0, comm) != MPI_SUCCESS);
#endif
    MPI_Comm_free(&comm);
}

int main(void) {
    start_mpi(MPI_THREAD_MULTIPLE);
    messages();
    DOOMED("collective") {
        MPI_Allgather(out, 1, doomed_type, in, 1, doomed_type, doomed_comm);
        expect("coll", 1, 24);
    }
    MPI_Comm made;
    DOOMED("split") {
        MPI_Comm_split(doomed_comm, 0, 0, &made);
    }
    MPI_Comm_free(&made);
    MPI_File file;
    MPI_File_open(WORLD, "written", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    DOOMED("file") {
        MPI_File_write(file, out, 1, doomed_type, MPI_STATUS_IGNORE);
        expect("io", 1, 12);
    }
    MPI_File_close(&file);
    null_handles();
    return MPI_Finalize();
}

#endif
