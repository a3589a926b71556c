/* Counts primes in rounds. Each rank takes every size-th number, which is unfair: why? */
#include <mpi.h>
#include <stdio.h>

#define ROUNDS 20
#define NUMBERS_PER_ROUND 200000

static int is_prime(int number)
{
    for (int divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return 0;
    return number > 1;
}

int main(int argc, char **argv)
{
    int rank, size, own = 0, total = 0;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int first = 0; first < ROUNDS * NUMBERS_PER_ROUND; first += NUMBERS_PER_ROUND) {
        for (int number = first + rank; number < first + NUMBERS_PER_ROUND; number += size)
            own += is_prime(number);
        MPI_Allreduce(&own, &total, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    if (rank == 0)
        printf("primes: %d\n", total);
    return MPI_Finalize();
}
