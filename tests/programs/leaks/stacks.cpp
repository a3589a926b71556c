// Leaks through an inlined function, two calls below main.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

namespace grid
{
struct Halo {
    MPI_Comm comm;

    __attribute__((always_inline)) void duplicate()
    {
        MPI_Comm_dup(MPI_COMM_SELF, &comm); /* inlined */
    }

    __attribute__((noinline)) int prepare()
    {
        duplicate(); /* method */
        return comm != MPI_COMM_NULL;
    }
};
} // namespace grid

int main(int argc, char **argv)
{
    grid::Halo halo;
    int prepared;

    MPI_Init(&argc, &argv);
    prepared = halo.prepare();  /* first */
    prepared += halo.prepare(); /* second */
    return MPI_Finalize() + prepared - 2;
}
