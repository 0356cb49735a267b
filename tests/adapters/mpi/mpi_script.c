/* Plays a file of messages, one a line:
 *     COMMUNICATOR FROM TO BYTES SENDER RECEIVER WAITER WILDCARDS
 * FROM and TO are ranks of the world. With a second argument, that many threads each play it all.
 */
#include "mpi_cases.h"

/* The analyser's model of MPI knows neither persistent requests nor tests. */
/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */

enum {
    COMMUNICATORS = 7,
    ROOM = 1 << 16
};

struct player {
    const char *script;
    MPI_Comm comms[COMMUNICATORS];
    pthread_t thread;
    char buffer[ROOM];
};

static void make_communicators(MPI_Comm *comms, bool shares_world) {
    comms[0] = WORLD;
    if (!shares_world)
        MPI_Comm_dup(WORLD, &comms[0]);
    /* Some ranks have made more of them than others. */
    for (int i = 0; i < rank; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &comms[1]);
        MPI_Comm_free(&comms[1]);
    }
    MPI_Comm_split(WORLD, 0, -rank, &comms[1]);
    MPI_Request request;
    MPI_Comm_idup(comms[1], &comms[2], &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Group group;
    MPI_Comm_group(comms[1], &group);
    MPI_Comm_create_group(WORLD, group, 5, &comms[3]);
    MPI_Group_free(&group);
    comms[4] = one_against_the_rest();
    MPI_Intercomm_merge(comms[4], rank == 0, &comms[5]);
    MPI_Comm_split(WORLD, rank % 2, -rank, &comms[6]);
}

/* How a message on this communicator names a rank of the world. */
static int rank_in(int comm, int in_world) {
    const int ranks[COMMUNICATORS] = {in_world,
                                      size - 1 - in_world,
                                      size - 1 - in_world,
                                      size - 1 - in_world,
                                      in_world ? in_world - 1 : 0,
                                      (in_world + size - 1) % size,
                                      (size - 1 - in_world) / 2};
    return ranks[comm];
}

static void finish(int waiter, MPI_Request *request) {
    MPI_Request pair[] = {MPI_REQUEST_NULL, *request};
    MPI_Status statuses[2];
    int indices[2];
    int done = 0;
    while (!done) {
        done = 1;
        if (waiter == 0)
            MPI_Wait(&pair[1], MPI_STATUS_IGNORE);
        else if (waiter == 1)
            MPI_Test(&pair[1], &done, statuses);
        else if (waiter == 2)
            MPI_Waitall(2, pair, statuses);
        else if (waiter == 3)
            MPI_Testall(2, pair, &done, MPI_STATUSES_IGNORE);
        else if (waiter == 4)
            MPI_Waitany(2, pair, indices, statuses);
        else if (waiter == 5)
            MPI_Testany(2, pair, indices, &done, MPI_STATUS_IGNORE);
        else if (waiter == 6)
            MPI_Waitsome(2, pair, &done, indices, MPI_STATUSES_IGNORE);
        else
            MPI_Testsome(2, pair, &done, indices, statuses);
    }
    if (pair[1] != MPI_REQUEST_NULL)
        MPI_Request_free(&pair[1]);
}

static void send(int how, int waiter, char *buffer, int bytes, int peer, int tag, MPI_Comm comm) {
    MPI_Request request;
    if (how < 2) {
        (how ? MPI_Ssend : MPI_Send)(buffer, bytes, MPI_BYTE, peer, tag, comm);
        return;
    }
    if (how == 4) {
        MPI_Send_init(buffer, bytes, MPI_BYTE, peer, tag, comm, &request);
        MPI_Start(&request);
    } else {
        (how == 2 ? MPI_Isend : MPI_Issend)(buffer, bytes, MPI_BYTE, peer, tag, comm, &request);
    }
    finish(waiter, &request);
}

static void receive(int how, int waiter, char *buffer, int peer, int tag, MPI_Comm comm) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Message message;
    if (how == 0) {
        MPI_Recv(buffer, ROOM, MPI_BYTE, peer, tag, comm, MPI_STATUS_IGNORE);
    } else if (how == 1) {
        MPI_Irecv(buffer, ROOM, MPI_BYTE, peer, tag, comm, &request);
    } else if (how == 2) {
        MPI_Recv_init(buffer, ROOM, MPI_BYTE, peer, tag, comm, &request);
        MPI_Start(&request);
    } else if (how == 3) {
        MPI_Mprobe(peer, tag, comm, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(buffer, ROOM, MPI_BYTE, &message, MPI_STATUS_IGNORE);
    } else {
        for (int found = 0; !found;)
            MPI_Improbe(peer, tag, comm, &found, &message, MPI_STATUS_IGNORE);
        MPI_Imrecv(buffer, ROOM, MPI_BYTE, &message, &request);
    }
    if (request != MPI_REQUEST_NULL)
        finish(waiter, &request);
}

static void *play(void *data) {
    struct player *player = data;
    FILE *script = fopen(player->script, "r");
    CHECK(script);
    int comm, from, to, bytes, sender, receiver, waiter, wild;
    while (fscanf(script, "%d %d %d %d %d %d %d %d", &comm, &from, &to, &bytes, &sender, &receiver,
                  &waiter, &wild) == 8) {
        /* The tag is the sender's, so one wildcard at a time still takes the right message. */
        if (rank == from)
            send(sender, waiter, player->buffer, bytes, rank_in(comm, to), from,
                 player->comms[comm]);
        if (rank == to)
            receive(receiver, waiter, player->buffer,
                    wild == 1 ? MPI_ANY_SOURCE : rank_in(comm, from),
                    wild == 2 ? MPI_ANY_TAG : from, player->comms[comm]);
    }
    fclose(script);
    return NULL;
}

/* Two tags on each communicator that has both ranks, received in the opposite order. */
static void play_backwards(struct player *player) {
    enum {
        MESSAGES = 2 * (COMMUNICATORS - 1)
    };
    MPI_Request requests[MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        int which = rank ? MESSAGES - 1 - i : i;
        int comm = which / 2;
        const char name[] = {(char)('a' + which), 0};
        CASE(name) {
            if (rank)
                receive(0, 0, player->buffer, rank_in(comm, 0), which % 2, player->comms[comm]);
            else
                MPI_Isend(NULL, 0, MPI_BYTE, rank_in(comm, 1), which % 2, player->comms[comm],
                          &requests[i]);
        }
    }
    MPI_Waitall(rank ? 0 : MESSAGES, requests, MPI_STATUSES_IGNORE);
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int main(int argc, char **argv) {
    static struct player players[4];
    int threads = argc > 2 ? atoi(argv[2]) : 1;
    CHECK(argc > 1 && threads <= 4);
    start_mpi(threads > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
    for (int i = 0; i < threads; i++) {
        players[i].script = argv[1];
        make_communicators(players[i].comms, i == 0);
    }
    for (int i = 1; i < threads; i++)
        players[i].thread = start_thread(play, &players[i]);
    if (strcmp(argv[1], "backwards") == 0)
        play_backwards(&players[0]);
    else
        play(&players[0]);
    for (int i = 1; i < threads; i++)
        pthread_join(players[i].thread, NULL);
    for (int i = 0; i < threads; i++)
        for (int comm = i == 0; comm < COMMUNICATORS; comm++)
            MPI_Comm_free(&players[i].comms[comm]);
    return MPI_Finalize();
}
