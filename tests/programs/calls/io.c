/* MPI-IO on two ranks. ROMIO makes dozens of MPI calls of its own inside each of these. */
#include "expect.h"

#define FILE_INTS 1000

static int data[FILE_INTS];
static MPI_File file;
static MPI_Status status;
static MPI_Request request;

static void complete(void)
{
    COUNTED(MPI_Wait(&request, &status));
}

static void writes(void)
{
    const MPI_Offset at = 100 * rank;

    COUNTED(MPI_File_seek(file, at, MPI_SEEK_SET));
    EXPECT(4, 0, MPI_File_write(file, data, 1, MPI_INT, &status));
    EXPECT(8, 0, MPI_File_write_all(file, data, 2, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT(12, 0, MPI_File_write_at(file, at, data, 3, MPI_INT, &status));
    EXPECT(16, 0, MPI_File_write_at_all(file, at, data, 4, MPI_INT, &status));
    EXPECT(20, 0, MPI_File_write_shared(file, data, 5, MPI_INT, &status));
    EXPECT(24, 0, MPI_File_write_ordered(file, data, 6, MPI_INT, &status));
    EXPECT(28, 0, MPI_File_iwrite(file, data, 7, MPI_INT, &request));
    complete();
    EXPECT(32, 0, MPI_File_iwrite_at(file, at, data, 8, MPI_INT, &request));
    complete();
    EXPECT(36, 0, MPI_File_write_at_all_begin(file, at, data, 9, MPI_INT));
    COUNTED(MPI_File_write_at_all_end(file, data, &status));
}

static void reads(void)
{
    const MPI_Offset at = 100 * rank;

    EXPECT(0, 4, MPI_File_read(file, data, 1, MPI_INT, &status));
    EXPECT(0, 8, MPI_File_read_all(file, data, 2, MPI_INT, &status));
    EXPECT(0, 12, MPI_File_read_at_all(file, at, data, 3, MPI_INT, &status));
    EXPECT(0, 16, MPI_File_read_ordered(file, data, 4, MPI_INT, &status));
    EXPECT_IGNORED(0, 20, 20, MPI_File_read_shared(file, data, 5, MPI_INT, MPI_STATUS_IGNORE));
    EXPECT(0, 24, MPI_File_iread_at(file, at, data, 6, MPI_INT, &request));
    complete();
    REQUIRE(bytes_in(&status) == 24);
    EXPECT(0, 28, MPI_File_read_at_all_begin(file, at, data, 7, MPI_INT));
    COUNTED(MPI_File_read_at_all_end(file, data, &status));
    REQUIRE(bytes_in(&status) == 28);
    /* The file ends after ten of these fifty. */
    EXPECT(0, 40, MPI_File_read_at(file, FILE_INTS - 10, data, 50, MPI_INT, &status));
    REQUIRE(bytes_in(&status) == 40);
}

int main(void)
{
    start_mpi(2);
    COUNTED(MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                          &file));
    COUNTED(MPI_File_set_size(file, 4 * FILE_INTS));
    COUNTED(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    writes();
    COUNTED(MPI_File_sync(file));
    COUNTED(MPI_Barrier(MPI_COMM_WORLD));
    reads();
    COUNTED(MPI_File_close(&file));
    return finish_mpi();
}
