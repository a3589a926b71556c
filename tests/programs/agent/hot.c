/* Hot loops on two ranks, in which a call looks like the one before it and is not. */
#include <mpitrace.h>
#include <pthread.h>

#include "agent/tally.h"

#define WORLD MPI_COMM_WORLD
#define ROUNDS 600 /* more than the agent sums in one batch */
#define WINDOW 20
#define MANY 1500
#define THREADS 3

enum tag {
    TAG_LOOP,
    TAG_EARLY,
    TAG_NEVER,
    TAG_THREAD
};

static char out[4096], in[WINDOW][4096];
static int peer;

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */
static void ping_pong(void)
{
    for (int turn = rank; turn < 5000 + rank; turn++) {
        if (turn % 2)
            RECEIVING(8, MPI_Recv(in, 100, MPI_CHAR, peer, TAG_LOOP, WORLD, MPI_STATUS_IGNORE));
        else
            SENDING(peer, 8, MPI_Send(out, 8, MPI_CHAR, peer, TAG_LOOP, WORLD));
    }
}

/* What begins under the probes ends under the agent. */
static void span_the_handover(void)
{
    static char early[2][100];
    MPI_Request requests[3];
    MPI_Datatype triple;
    MPI_Comm copy;

    PLAIN(MPI_Comm_dup(WORLD, &copy));
    PLAIN(MPI_Type_contiguous(3, MPI_CHAR, &triple));
    PLAIN(MPI_Type_commit(&triple));
    RECEIVING(33, MPI_Irecv(early[0], 100, MPI_CHAR, MPI_ANY_SOURCE, TAG_EARLY, copy, requests));
    PLAIN(MPI_Recv_init(early[1], 100, MPI_CHAR, peer, TAG_EARLY, WORLD, &requests[1]));
    RECEIVING(5, MPI_Start(&requests[1]));
    SENDING(peer, 5, MPI_Issend(out, 5, MPI_CHAR, peer, TAG_EARLY, WORLD, &requests[2]));
    mpitrace_region_begin("span");
    ping_pong();
    heat();
    mpitrace_region_end();
    SENDING(peer, 33, MPI_Send(out, 11, triple, peer, TAG_EARLY, copy));
    PLAIN(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
    PLAIN(MPI_Request_free(&requests[1]));
    PLAIN(MPI_Type_free(&triple));
    PLAIN(MPI_Comm_free(&copy));
}

static int poll_once(int way, MPI_Request *requests)
{
    int flag = 0, indices[2];

    if (way == 0)
        PLAIN(MPI_Test(&requests[1], &flag, MPI_STATUS_IGNORE));
    else if (way == 1)
        PLAIN(MPI_Testany(2, requests, indices, &flag, MPI_STATUS_IGNORE));
    else if (way == 2)
        PLAIN(MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE));
    else if (way == 3)
        PLAIN(MPI_Testsome(2, requests, &flag, indices, MPI_STATUSES_IGNORE));
    else
        PLAIN(MPI_Request_get_status(requests[1], &flag, MPI_STATUS_IGNORE));
    return flag;
}

/* The poll that succeeds comes from the same site as those that found nothing. */
static void poll_requests(void)
{
    for (int round = 0; round < 20; round++) {
        MPI_Request requests[2] = {MPI_REQUEST_NULL};

        RECEIVING(round, MPI_Irecv(in, 100, MPI_CHAR, rank, TAG_LOOP, WORLD, &requests[1]));
        for (int i = 0; !poll_once(round % 5, requests); i++) {
            if (i == ROUNDS)
                SENDING(rank, round, MPI_Send(out, round, MPI_CHAR, rank, TAG_LOOP, WORLD));
        }
        if (requests[1] != MPI_REQUEST_NULL)
            PLAIN(MPI_Wait(&requests[1], MPI_STATUS_IGNORE));
    }
}

static void poll_messages(void)
{
    for (int bytes = 1; bytes <= 4; bytes++) {
        MPI_Message message;
        MPI_Request request;

        for (int i = 0, flag = 0; !flag; i++) {
            PLAIN(MPI_Iprobe(rank, TAG_NEVER, WORLD, &flag, MPI_STATUS_IGNORE));
            PLAIN(MPI_Improbe(rank, TAG_LOOP, WORLD, &flag, &message, MPI_STATUS_IGNORE));
            if (i == ROUNDS)
                SENDING(rank, bytes, MPI_Isend(out, bytes, MPI_CHAR, rank, 0, WORLD, &request));
        }
        RECEIVING(bytes, MPI_Mrecv(in, 100, MPI_CHAR, &message, MPI_STATUS_IGNORE));
        PLAIN(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
}

static void exchange_windows(void)
{
    for (int round = 0; round < 50; round++) {
        MPI_Request requests[2 * WINDOW], *next = requests;
        int count = round % 2 ? WINDOW : 2;

        for (int i = 0; i < count; i++) {
            int bytes = round * i;

            RECEIVING(bytes, MPI_Irecv(in[i], 4096, MPI_CHAR, peer, TAG_LOOP, WORLD, next++));
            SENDING(peer, bytes, MPI_Isend(out, bytes, MPI_CHAR, peer, TAG_LOOP, WORLD, next++));
        }
        PLAIN(MPI_Waitall(2 * count, requests, MPI_STATUSES_IGNORE));
    }
}

/* Whatever its size, each message is received with the same arguments. */
static __attribute__((noinline)) void post_pair(int bytes, MPI_Request *requests)
{
    static char room[MANY][16];
    static int next;

    RECEIVING(bytes, MPI_Irecv(room[next++ % MANY], 16, MPI_CHAR, rank, 0, WORLD, requests));
    SENDING(rank, bytes, MPI_Isend(out, bytes, MPI_CHAR, rank, 0, WORLD, requests + 1));
}

static void complete_in_every_way(void)
{
    for (int round = 0; round < 5 * ROUNDS; round++) {
        MPI_Request requests[4], copies[4];
        int done = 0, indices[4];

        post_pair(round % 3, requests);
        post_pair(9, requests + 2);
        memcpy(copies, requests, sizeof(copies));
        if (round % 7 == 0)
            PLAIN(MPI_Waitall(4, copies, MPI_STATUSES_IGNORE));
        for (int i = 0; round % 7 == 1 && i < 5; i++)
            PLAIN(MPI_Waitany(4, requests, indices, MPI_STATUS_IGNORE));
        while (round % 7 == 2 && done != MPI_UNDEFINED)
            PLAIN(MPI_Waitsome(4, requests, &done, indices, MPI_STATUSES_IGNORE));
        while (round % 7 == 3 && !done)
            PLAIN(MPI_Testall(4, requests, &done, MPI_STATUSES_IGNORE));
        for (int i = 3; round % 7 >= 4 && i >= 0; i--)
            PLAIN(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
    }
}

static void *post_many(void *requests)
{
    for (int i = 0; i < MANY; i++)
        post_pair(i % 5, (MPI_Request *)requests + 2L * i);
    return NULL;
}

/* There are more than a thread keeps to itself, and the second time their thread has ended. */
static void complete_many(void)
{
    static MPI_Request requests[2 * MANY];
    pthread_t thread;

    post_many(requests);
    PLAIN(MPI_Waitall(2 * MANY, requests, MPI_STATUSES_IGNORE));
    REQUIRE(!pthread_create(&thread, NULL, post_many, requests) && !pthread_join(thread, NULL));
    for (int i = 0; i < 2 * MANY; i++)
        PLAIN(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
}

static void cancel_some(void)
{
    for (int i = 1; i <= ROUNDS; i++) {
        MPI_Request request;

        RECEIVING(i % 100 ? 3 : NO_MESSAGE, MPI_Irecv(in, 9, MPI_CHAR, rank, 0, WORLD, &request));
        if (i % 100)
            SENDING(rank, 3, MPI_Send(out, 3, MPI_CHAR, rank, 0, WORLD));
        else
            PLAIN(MPI_Cancel(&request));
        PLAIN(MPI_Wait(&request, MPI_STATUS_IGNORE));
    }
}

/* The root changes, and so does whether it works in place. */
static void meet(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        int root = i / 50 % 2, is_root = root == rank, in_place = i / 20 % 2;
        void *own = in_place && is_root ? MPI_IN_PLACE : in[1];
        int all = is_root ? 8 - 4 * in_place : 0, part = own == in[1] ? 4 : 0;

        MEETING(4 * is_root, 4 * !is_root, MPI_Bcast(in, 1, MPI_INT, root, WORLD));
        MEETING(4, 4 * is_root, MPI_Reduce(own, in, 1, MPI_INT, MPI_BOR, root, WORLD));
        MEETING(8, 8, MPI_Allreduce(out, in, 2, MPI_INT, MPI_BOR, WORLD));
        MEETING(part, all, MPI_Gather(own, 1, MPI_INT, in, 1, MPI_INT, root, WORLD));
        MEETING(all, part, MPI_Scatter(out, 1, MPI_INT, own, 1, MPI_INT, root, WORLD));
        MEETING(4, 8 - 4 * in_place,
                MPI_Allgather(in_place ? MPI_IN_PLACE : out, 1, MPI_INT, in, 1, MPI_INT, WORLD));
    }
}

static __attribute__((noinline)) void echo(int count, MPI_Datatype type, long bytes, int tag)
{
    char back[4096];

    TALLY(bytes, bytes,
          MPI_Sendrecv(out, count, type, rank, tag, back, 512, type, rank, tag, WORLD,
                       MPI_STATUS_IGNORE));
    tally_message(rank, bytes);
}

/* The room changes too. Beside a collective's request, they are the call model's to complete. */
static void vary_requests(void)
{
    for (int i = 0; i < 3 * ROUNDS; i++) {
        int count = i * 7 % 300;
        long bytes = 4L * count;
        MPI_Request requests[3] = {[2] = MPI_REQUEST_NULL};

        RECEIVING(bytes, MPI_Irecv(in, count + i % 3, MPI_INT, rank, 0, WORLD, requests));
        SENDING(rank, bytes, MPI_Issend(out, count, MPI_INT, rank, 0, WORLD, requests + 1));
        if (i % 50 == 0)
            PLAIN(MPI_Ibarrier(MPI_COMM_SELF, &requests[2]));
        PLAIN(MPI_Waitall(3, requests, MPI_STATUSES_IGNORE));
    }
}

/* The receive's arguments never change. */
static void vary_sizes(void)
{
    for (int i = 0; i < 3000; i++)
        echo(i / 3 % 500, MPI_CHAR, i / 3 % 500, TAG_LOOP);
    for (int i = 0; i < 2 * ROUNDS; i++) {
        int bytes = i % 401 ? 16 : i / 10;

        if (rank)
            SENDING(0, bytes, MPI_Send(out, bytes, MPI_CHAR, 0, TAG_LOOP, WORLD));
        else
            RECEIVING(bytes, MPI_Recv(in, 200, MPI_CHAR, 1, TAG_LOOP, WORLD, MPI_STATUS_IGNORE));
    }
}

/* Only the last message is from rank 0 itself. */
static void receive_from_anyone(void)
{
    MPI_Request request;

    for (int i = 0; rank && i < ROUNDS; i++)
        SENDING(0, 4, MPI_Send(out, 4, MPI_CHAR, 0, TAG_LOOP, WORLD));
    for (int i = 0; !rank && i <= ROUNDS; i++) {
        if (i == ROUNDS)
            SENDING(0, 4, MPI_Isend(out, 4, MPI_CHAR, 0, TAG_LOOP, WORLD, &request));
        RECEIVING(4, MPI_Recv(in, 9, MPI_CHAR, MPI_ANY_SOURCE, 0, WORLD, /* any */
                              MPI_STATUS_IGNORE));
    }
    if (!rank)
        PLAIN(MPI_Wait(&request, MPI_STATUS_IGNORE));
    PLAIN(MPI_Barrier(WORLD));
}

/* A library gives the handle that has just been freed to the next object. */
static void reuse_handles(void)
{
    for (int width = 1; width <= 4; width++) {
        MPI_Datatype type;

        PLAIN(MPI_Type_contiguous(width, MPI_CHAR, &type));
        PLAIN(MPI_Type_commit(&type));
        for (int i = 0; i < ROUNDS; i++) {
            MPI_Request request;

            RECEIVING(width, MPI_Irecv(in, 9, MPI_CHAR, rank, TAG_LOOP, WORLD, &request));
            SENDING(rank, width, MPI_Send(out, 1, type, rank, TAG_LOOP, WORLD));
            PLAIN(MPI_Wait(&request, MPI_STATUS_IGNORE));
        }
        PLAIN(MPI_Type_free(&type));
    }
    for (int round = 0; round < 4; round++) {
        int first = round % 2;
        MPI_Comm comm;

        PLAIN(MPI_Comm_split(WORLD, 0, rank != first, &comm));
        for (int i = 0; i < ROUNDS + round; i++) {
            MPI_Request request;

            if (rank == first)
                RECEIVING(1, MPI_Irecv(in, 1, MPI_CHAR, 0, TAG_LOOP, comm, &request));
            SENDING(first, 1, MPI_Send(out, 1, MPI_CHAR, 0, TAG_LOOP, comm));
            if (rank != first)
                continue;
            PLAIN(MPI_Wait(&request, MPI_STATUS_IGNORE));
            RECEIVING(1, MPI_Recv(in, 1, MPI_CHAR, 1, TAG_LOOP, comm, MPI_STATUS_IGNORE));
        }
        PLAIN(MPI_Comm_free(&comm));
    }
}

static void mark_regions(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        mpitrace_region_begin(i % 3 ? "often" : "seldom");
        echo(1, MPI_CHAR, 1, TAG_LOOP);
        PLAIN(MPI_Pcontrol(1, "inner"));
        echo(1, MPI_CHAR, 1, TAG_LOOP);
        PLAIN(MPI_Pcontrol(-1, "inner"));
        mpitrace_region_end();
        mpitrace_event("step");
        echo(1, MPI_CHAR, 1, TAG_LOOP);
    }
}

static void *work(void *number)
{
    int bytes = *(int *)number;

    /* One thread's request is the next one's, as soon as it is complete. */
    for (int i = 0; i < 5 * ROUNDS; i++) {
        int tag = TAG_THREAD + bytes, from = i < 2 * ROUNDS ? rank : MPI_ANY_SOURCE;
        MPI_Request requests[2], copies[2];
        char back[THREADS];

        RECEIVING(bytes, MPI_Irecv(back, THREADS, MPI_CHAR, from, tag, WORLD, requests));
        SENDING(rank, bytes, MPI_Isend(out, bytes, MPI_CHAR, rank, tag, WORLD, requests + 1));
        memcpy(copies, requests, sizeof(copies));
        PLAIN(MPI_Waitall(2, i < ROUNDS ? requests : copies, MPI_STATUSES_IGNORE));
    }
    if (bytes == 1)
        mpitrace_region_begin("worker");
    for (int i = 0; i < 5 * ROUNDS; i++) {
        PLAIN(MPI_Send(out, bytes, MPI_CHAR, MPI_PROC_NULL, TAG_LOOP, WORLD));
        if (i % 10 == 0)
            echo(bytes, MPI_CHAR, bytes, TAG_THREAD + bytes);
    }
    if (bytes == 1)
        mpitrace_region_end();
    return NULL;
}

/* The second team takes over the first one's places in the agent. */
static void run_threads(void)
{
    for (int team = 0; team < 2; team++) {
        pthread_t threads[THREADS];
        int numbers[THREADS];

        for (int i = 0; i < THREADS; i++) {
            numbers[i] = i + 1;
            REQUIRE(!pthread_create(&threads[i], NULL, work, &numbers[i]));
        }
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
}

static void access_a_window(void)
{
    MPI_Win window;
    char *base;

    PLAIN(MPI_Win_allocate(4096, 1, MPI_INFO_NULL, WORLD, &base, &window));
    PLAIN(MPI_Win_lock_all(0, window));
    for (int i = 0; i < ROUNDS; i++) {
        int bytes = i < 400 ? 2 : 32;

        TALLY(bytes, NO_MESSAGE, MPI_Put(out, bytes, MPI_CHAR, rank, 0, bytes, MPI_CHAR, window));
        RECEIVING(bytes, MPI_Get(in, bytes, MPI_CHAR, rank, 64, bytes, MPI_CHAR, window));
        PLAIN(MPI_Win_flush(rank, window));
    }
    PLAIN(MPI_Win_unlock_all(window));
    PLAIN(MPI_Win_free(&window));
}

static void leak_a_polled_request(void)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL};

    RECEIVING(0, MPI_Irecv(in, 0, MPI_CHAR, peer, TAG_NEVER, WORLD, &requests[1])); /* leaked */
    for (int i = 0; i < ROUNDS; i++)
        REQUIRE(!poll_once(0, requests));
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

int main(void)
{
    start_tallies(2, MPI_THREAD_MULTIPLE);
    peer = 1 - rank;
    span_the_handover();
    poll_requests();
    poll_messages();
    exchange_windows();
    complete_in_every_way();
    complete_many();
    cancel_some();
    meet();
    vary_requests();
    vary_sizes();
    receive_from_anyone();
    reuse_handles();
    mark_regions();
    run_threads();
    access_a_window();
    leak_a_polled_request();
    return finish_tallies();
}
