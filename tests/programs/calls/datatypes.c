/* Bytes follow a type's size, not its extent, even when its handle is reused. */
#include "expect.h"

#define MANY 600

static void exchange(MPI_Datatype type, long bytes)
{
    static char out[1 << 16], in[1 << 16];
    MPI_Status status;

    EXPECT(
        3 * bytes, 3 * bytes,
        MPI_Sendrecv(out, 3, type, 1 - rank, 0, in, 4, type, 1 - rank, 0, MPI_COMM_WORLD, &status));
    expect_message(1 - rank, 3 * bytes);
}

static void exchange_and_free(MPI_Datatype type, long bytes)
{
    COUNTED(MPI_Type_commit(&type));
    exchange(type, bytes);
    COUNTED(MPI_Type_free(&type));
}

static void predefined(void)
{
    exchange(MPI_BYTE, 1);
    exchange(MPI_PACKED, 1);
    exchange(MPI_C_BOOL, 1);
    exchange(MPI_UINT16_T, 2);
    exchange(MPI_FLOAT, 4);
    exchange(MPI_WCHAR, 4);
    exchange(MPI_LONG_LONG, 8);
    exchange(MPI_AINT, 8);
    exchange(MPI_LONG_DOUBLE, 16);
    exchange(MPI_C_DOUBLE_COMPLEX, 16);
    exchange(MPI_2INT, 8);
    exchange(MPI_SHORT_INT, 6);
    exchange(MPI_FLOAT_INT, 8);
    exchange(MPI_LONG_INT, 12);
    exchange(MPI_DOUBLE_INT, 12);
    exchange(MPI_LONG_DOUBLE_INT, 20);
}

static void derived(void)
{
    MPI_Datatype type, inner;

    COUNTED(MPI_Type_contiguous(0, MPI_INT, &type));
    exchange_and_free(type, 0);
    COUNTED(MPI_Type_vector(3, 2, 10, MPI_DOUBLE, &type));
    exchange_and_free(type, 48);
    COUNTED(MPI_Type_indexed(2, (int[]){1, 4}, (int[]){0, 9}, MPI_SHORT, &type));
    exchange_and_free(type, 10);
    COUNTED(MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){0, 8},
                                   (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE}, &type));
    exchange_and_free(type, 17);
    COUNTED(MPI_Type_create_subarray(2, (int[]){8, 8}, (int[]){3, 5}, (int[]){1, 1}, MPI_ORDER_C,
                                     MPI_INT, &type));
    exchange_and_free(type, 60);
    COUNTED(MPI_Type_dup(MPI_DOUBLE_INT, &type));
    exchange_and_free(type, 12);
    COUNTED(MPI_Type_create_resized(MPI_INT, 0, 100, &inner));
    COUNTED(MPI_Type_contiguous(7, inner, &type));
    exchange_and_free(inner, 4);
    exchange_and_free(type, 28);
}

/* MPICH keeps all but the first few types in blocks that it allocates later. */
static void many(void)
{
    static MPI_Datatype types[MANY];

    for (int i = 0; i < MANY; i++)
        COUNTED(MPI_Type_contiguous(i + 1, MPI_CHAR, &types[i]));
    for (int i = 0; i < MANY; i++) {
        if (i % 50 == 49)
            exchange_and_free(types[i], i + 1);
        else
            COUNTED(MPI_Type_free(&types[i]));
    }
}

int main(void)
{
    start_mpi(2);
    predefined();
    derived();
    many();
    return finish_mpi();
}
