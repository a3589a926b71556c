/* Faults that no few watchpoints could find: one access, anywhere, among innocent ones. */
#include <fcntl.h>
#include <immintrin.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include "buffers/cases.h"

#define COUNT 100000
#define SIDE 64
#define MANY 400

static double data[COUNT], grid[SIDE][SIDE];
static MPI_Request request;

static void finish(int count)
{
    feed(count);
    WAIT(request);
}

CASE(middle_of_the_heap)
{
    double *block = calloc(COUNT + 2, sizeof(double));

    MPI_Irecv(block + 1, COUNT, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    STORE(block[0]);
    STORE(block[COUNT + 1]);
    TOO_EARLY(LOAD(block[COUNT / 3]), finish(COUNT)); /* receive_buffer_read */
    free(block);
}

CASE(middle_of_a_large_send)
{
    MPI_Isend(data, COUNT, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    drain();
    LOAD(data[777]);
    TOO_EARLY(STORE(data[54321]), WAIT(request)); /* send_buffer_written */
}

CASE(middle_of_the_stack)
{
    double local[102] = {0};

    MPI_Irecv(local + 1, 100, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    STORE(local[0]);
    STORE(local[101]);
    TOO_EARLY(STORE(local[37]), finish(100)); /* receive_buffer_written */
}

CASE(one_byte_of_a_word)
{
    static _Alignas(8) char bytes[16];

    MPI_Irecv(bytes + 5, 1, MPI_CHAR, peer, 0, WORLD, &request); /* posts */
    STORE(bytes[4]);
    STORE(bytes[6]);
    LOAD(*(int *)bytes);
    TOO_EARLY(LOAD(*(int *)(bytes + 4)), finish(0)); /* receive_buffer_read */
}

/* It comes in the midst of a loop over the holes. */
CASE(one_row_of_a_column)
{
    MPI_Datatype column;

    MPI_Type_vector(SIDE, 1, SIDE, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    MPI_Irecv(&grid[0][SIDE - 1], 1, column, peer, 0, WORLD, &request); /* posts */
    for (int row = 0; row < SIDE; row++) {
        for (volatile int i = 0; i < SIDE - 1 + (faulty && row == 41); i++)
            LOAD(grid[row][i]); /* receive_buffer_read */
    }
    finish(SIDE);
    MPI_Type_free(&column);
}

CASE(one_of_hundreds)
{
    static MPI_Request many[MANY];

    for (int i = 0; i < MANY; i++)
        MPI_Irecv(&data[200 * i], 9, MPI_DOUBLE, peer, 0, WORLD, &many[i]); /* posts */
    LOAD(data[200 * 123 + (faulty ? 4 : 9)]); /* receive_buffer_read */
    for (int i = 0; i < MANY; i++)
        feed(9);
    MPI_Waitall(MANY, many, MPI_STATUSES_IGNORE);
}

CASE(through_the_c_library)
{
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    const char *volatile text = (char *)data + 1001;
    int null = open("/dev/null", O_WRONLY);

    memset(data, 0, sizeof(data));
    MPI_Irecv(data + 5000, 1, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    copy(spare, data, 5000 * sizeof(double));
    TOO_EARLY(copy(spare, data, 9000 * sizeof(double)), finish(1)); /* receive_buffer_read */

    MPI_Irecv(data, 1000, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    TOO_EARLY(sink = (double)strlen(text), finish(1));           /* receive_buffer_read */

    MPI_Irecv(data + 9, 1, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    TOO_EARLY(sink = (double)write(null, data, 800), finish(1));  /* receive_buffer_read */
    close(null);
}

/* Only the bytes that a call has really moved count. */
CASE(through_the_kernel)
{
    struct iovec parts[] = {{spare, 8}, {data, 72 + faulty}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    int ends[2];

    REQUIRE(!socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    MPI_Irecv(data + 9, 1, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    REQUIRE(write(-1, data, 800) == -1);
    sink = (double)writev(ends[0], parts, 2);           /* receive_buffer_read */
    sink = (double)sendmsg(ends[0], &message, 0);       /* receive_buffer_read */
    sink = (double)send(ends[0], data, 72 + faulty, 0); /* receive_buffer_read */
    parts[1].iov_len = 800;
    sink = (double)readv(ends[1], parts, 2);      /* receive_buffer_written */
    sink = (double)recvmsg(ends[1], &message, 0); /* receive_buffer_written */
    sink = (double)read(ends[1], data, 800);      /* receive_buffer_written */
    finish(1);
    REQUIRE(!close(ends[0]) && !close(ends[1]));
}

__attribute__((target("avx2"))) CASE(gathers_and_masks)
{
    static volatile long long last = 40;
    __m256i mask = _mm256_set_epi64x(-1, -1, -faulty, 0),
            places = _mm256_set_epi64x(1, 2, 42 + faulty, 4);
    __m256d values;

    MPI_Irecv(data + 43, 1, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    values = _mm256_maskload_pd(data + 40, _mm256_set_epi64x(0, -1, -1, last - 41));
    values += _mm256_i64gather_pd(data, _mm256_set_epi64x(last + 4, 42, 0, 7), 8);
    values += _mm256_maskload_pd(data + 42, mask);  /* receive_buffer_read */
    values += _mm256_i64gather_pd(data, places, 8); /* receive_buffer_read */
    sink = values[0] + values[1] + values[2] + values[3];
    finish(1);
}

/* Not on a page of the buffer, which without keys a thread would open for the other. */
static _Alignas(4096) int stages[1024];
#define stage stages[0]

static void *read_in_thread(void *unused);

/* The thread is older than the receive, and has every signal blocked. */
CASE(from_another_thread)
{
    pthread_t thread;

    pthread_create(&thread, NULL, read_in_thread, NULL);
    while (__atomic_load_n(&stage, __ATOMIC_ACQUIRE) != -1)
        sched_yield();
    MPI_Irecv(data, COUNT - 1, MPI_DOUBLE, peer, 0, WORLD, &request); /* posts */
    __atomic_store_n(&stage, 1, __ATOMIC_RELEASE);
    while (__atomic_load_n(&stage, __ATOMIC_ACQUIRE) != 2)
        continue;
    pthread_join(thread, NULL);
    finish(1);
}

static void *read_in_thread(void *unused)
{
    sigset_t all;

    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    __atomic_store_n(&stage, -1, __ATOMIC_RELEASE);
    while (__atomic_load_n(&stage, __ATOMIC_ACQUIRE) != 1)
        continue;
    LOAD(data[faulty ? 4242 : COUNT - 1]); /* receive_buffer_read */
    __atomic_store_n(&stage, 2, __ATOMIC_RELEASE);
    return unused;
}

int main(int argc, char **argv)
{
    void (*const cases[])(void) = {
        middle_of_the_heap,
        middle_of_a_large_send,
        middle_of_the_stack,
        one_byte_of_a_word,
        one_row_of_a_column,
        one_of_hundreds,
        through_the_c_library,
        through_the_kernel,
        gathers_and_masks,
        from_another_thread,
        NULL,
    };

    return run_cases(argc, argv, cases);
}
