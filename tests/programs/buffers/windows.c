/* Windows that are used rightly, and the marked faults. */
#include <mpi.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
#define BYTES 512

static long value = 7, exposed;
static int rank;

static int free_attribute(MPI_Win window, int key, void *memory, void *extra)
{
    (void)window, (void)key, (void)extra;
    free(memory);
    return MPI_SUCCESS;
}

static __attribute__((noinline)) void use_rightly(void)
{
    long local[BYTES / sizeof(long)] = {0}, *heap = calloc(1, BYTES);
    MPI_Win window;
    int key;

    MPI_Win_create(local, BYTES, sizeof(long), MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&value, 1, MPI_LONG, 1 - rank, 0, 1, MPI_LONG, window);
    MPI_Win_fence(0, window);
    local[1] = local[0];
    MPI_Win_free(&window);

    MPI_Win_create(heap, BYTES, sizeof(long), MPI_INFO_NULL, WORLD, &window);
    MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, free_attribute, &key, NULL);
    MPI_Win_set_attr(window, key, heap);
    MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, window);
    MPI_Get(local, 1, MPI_LONG, 1 - rank, 0, 1, MPI_LONG, window);
    MPI_Put(&value, 1, MPI_LONG, 1 - rank, 1, 1, MPI_LONG, window);
    MPI_Win_flush_local(1 - rank, window);
    MPI_Win_unlock(1 - rank, window);
    MPI_Win_free(&window);
    MPI_Win_free_keyval(&key);

    /* Nothing else is watched at the unlock, and something is at the free. */
    MPI_Request request;

    MPI_Win_allocate(BYTES, sizeof(long), MPI_INFO_NULL, WORLD, &heap, &window);
    MPI_Win_lock(MPI_LOCK_SHARED, 1 - rank, 0, window);
    MPI_Put(&value, 1, MPI_LONG, 1 - rank, 0, 1, MPI_LONG, window);
    MPI_Win_flush_local(1 - rank, window);
    MPI_Win_unlock(1 - rank, window);
    MPI_Irecv(local, 1, MPI_LONG, rank, 0, WORLD, &request);
    MPI_Win_free(&window);
    MPI_Send(&value, 1, MPI_LONG, rank, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void free_too_soon(void)
{
    void *heap = malloc(BYTES), *detached = malloc(BYTES), *attached = malloc(BYTES);
    MPI_Win window;

    MPI_Win_create(heap, BYTES, 1, MPI_INFO_NULL, WORLD, &window); /* on the heap */
    free(heap);                                                    /* freed */
    MPI_Win_free(&window);

    MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
    MPI_Win_attach(window, detached, BYTES);
    MPI_Win_attach(window, attached, BYTES); /* attached */
    MPI_Win_detach(window, detached);
    free(detached);
    free(attached); /* not detached */
    MPI_Win_free(&window);
}

static __attribute__((noinline)) void expose_local(MPI_Win *window)
{
    char local[BYTES] = {0};

    MPI_Win_create(local, BYTES, 1, MPI_INFO_NULL, WORLD, window); /* on the stack */
}

int main(int argc, char **argv)
{
    MPI_Win window;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    use_rightly();
    free_too_soon();
    expose_local(&window); /* returned */
    MPI_Win_free(&window);

    MPI_Win_create(&exposed, sizeof(exposed), 1, MPI_INFO_NULL, WORLD, &window);
    if (argc > 1) {
        MPI_Win_lock_all(0, window);
        MPI_Put(&value, 1, MPI_LONG, 1 - rank, 0, 1, MPI_LONG, window); /* flushed locally */
        MPI_Win_flush_local_all(window);
        MPI_Win_flush(1, window);
    } else {
        MPI_Win_fence(0, window);
    }
    if (rank == 1 && argc == 1)
        MPI_Put(&value, 1, MPI_LONG, 0, 0, 1, MPI_LONG, window); /* put */
    MPI_Win_free(&window);                                       /* without a fence */
    return MPI_Finalize();
}
