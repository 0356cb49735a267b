/* Prints what each way of completing a receive says when the message is too long for it. Each try
 * is a region with the same name on both ranks, and all use one channel. */
#include <mpi.h>
#include <stdio.h>
#include <takt/takt.h>

/* The analyser does not know persistent requests. */
/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */

enum way {
    WAIT,
    TEST,
    WAITALL,
    TESTALL,
    WAITANY,
    TESTANY,
    WAITSOME,
    TESTSOME,
    FREE,
    WAYS
};

static int handled;

static void on_error(MPI_Comm *comm, int *code, ...) {
    (void)comm, (void)code;
    handled++;
}

static int complete(enum way way, MPI_Request *request, MPI_Status *status) {
    int done = 0, index = 0, result = MPI_SUCCESS;
    while (!done && result == MPI_SUCCESS) {
        done = 1;
        result = way == WAIT       ? MPI_Wait(request, status)
                 : way == TEST     ? MPI_Test(request, &done, status)
                 : way == WAITALL  ? MPI_Waitall(1, request, status)
                 : way == TESTALL  ? MPI_Testall(1, request, &done, status)
                 : way == WAITANY  ? MPI_Waitany(1, request, &index, status)
                 : way == TESTANY  ? MPI_Testany(1, request, &index, &done, status)
                 : way == WAITSOME ? MPI_Waitsome(1, request, &done, &index, status)
                 : way == TESTSOME ? MPI_Testsome(1, request, &done, &index, status)
                                   : MPI_Request_free(request);
    }
    return result;
}

static void try(enum way way, int source, int persistent, MPI_Status *status) {
    static char room[8];
    MPI_Request request;
    if (persistent) {
        MPI_Recv_init(room, 4, MPI_CHAR, source, 0, MPI_COMM_WORLD, &request);
        MPI_Start(&request);
    } else {
        MPI_Irecv(room, 4, MPI_CHAR, source, 0, MPI_COMM_WORLD, &request);
    }
    MPI_Recv(NULL, 0, MPI_CHAR, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    int class = handled = 0;
    MPI_Error_class(complete(way, &request, status), &class);
    printf("way %d, persistent %d, status %d: class %d, handled %d, freed %d\n", way, persistent,
           status != MPI_STATUS_IGNORE, class, handled, request == MPI_REQUEST_NULL);
    if (request != MPI_REQUEST_NULL)
        MPI_Request_free(&request);
}

/* The empty message shows that the long one has arrived. */
static void send_too_much(void) {
    MPI_Send("refused", -1, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    MPI_Send("too long", 8, MPI_CHAR, 0, 0, MPI_COMM_WORLD);
    MPI_Send(NULL, 0, MPI_CHAR, 0, 1, MPI_COMM_WORLD);
}

static void begin(int number) {
    char name[16];
    snprintf(name, sizeof name, "%d", number);
    takt_begin(name);
}

/* These have a channel of their own, and the last message fits. */
static void try_blocking(int rank, int number) {
    char room[8] = "";
    MPI_Message message;
    MPI_Comm world = MPI_COMM_WORLD;
    if (number == 0) {
        MPI_Sendrecv("", 1, MPI_DATATYPE_NULL, !rank, 2, room, 4, MPI_CHAR, !rank, 2, world,
                     MPI_STATUS_IGNORE);
        MPI_Sendrecv("too long", 8, MPI_CHAR, !rank, 2, room, rank ? 8 : 4, MPI_CHAR, !rank, 2,
                     world, MPI_STATUS_IGNORE);
    } else if (rank) {
        MPI_Send("too long", 8, MPI_CHAR, 0, 2, world);
    } else if (number == 1) {
        MPI_Mprobe(1, 2, world, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(room, 4, MPI_CHAR, &message, MPI_STATUS_IGNORE);
    } else {
        MPI_Recv(room, number == 2 ? 4 : 8, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, world,
                 MPI_STATUS_IGNORE);
    }
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Errhandler handler;
    MPI_Comm_create_errhandler(on_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 4; i++) {
        begin(-1 - i);
        try_blocking(rank, i);
        takt_end(NULL);
    }
    for (int i = 0; i < 8 * WAYS; i++) {
        begin(i);
        if (rank)
            send_too_much();
        else
            try((enum way)(i / 8), i / 4 % 2 ? MPI_ANY_SOURCE : 1, i / 2 % 2,
                i % 2 ? &(MPI_Status){0} : MPI_STATUS_IGNORE);
        takt_end(NULL);
    }
    MPI_Errhandler_free(&handler);
    return MPI_Finalize();
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
