/* Loads that take in a pending buffer only on their way to its neighbour, and some that use it. */
#define _GNU_SOURCE

#include "buffers/cases.h"

#define VECTORIZED __attribute__((noinline, target("avx2")))
#define COUNT 64

static MPI_Request requests[2];
static double out[COUNT];

static VECTORIZED void take_one_field(double *restrict to, double (*restrict pairs)[2])
{
    for (int i = 0; i < COUNT; i++)
        to[i] = 2 * pairs[i][0];
}

CASE(one_field_of_one_element)
{
    static double pairs[COUNT][2];

    MPI_Irecv(&pairs[20][1], 1, MPI_DOUBLE, peer, 0, WORLD, &requests[0]);
    take_one_field(out, pairs);
    sink = out[20];
    feed(1);
    WAIT(requests[0]);
}

static VECTORIZED void smooth(double *restrict to, const double *restrict from);
static VECTORIZED double square(const double *vector);

/* The halo is one lane of one load. */
CASE(edge_of_a_stencil)
{
    static double row[COUNT + 2];

    MPI_Irecv(row, 1, MPI_DOUBLE, peer, 0, WORLD, &requests[0]); /* posts */
    feed(1);
    TOO_EARLY((smooth(out, row), sink = square(row)), WAIT(requests[0]));
    sink = out[0];
}

static VECTORIZED void smooth(double *restrict to, const double *restrict from)
{
    for (int i = 0; i < COUNT; i++)
        to[i] = 0.5 * (from[i] + from[i + 2]); /* receive_buffer_read */
}

static VECTORIZED double square(const double *vector)
{
    double sum = 0;

    for (int i = 0; i < COUNT; i++)
        sum += vector[i] * vector[i]; /* receive_buffer_read */
    return sum;
}

static __attribute__((noinline)) void use_string(const char *text, const char *same, size_t length)
{
    static const char many[] = "0123456789ABCDEFGHIJ";
    char copy[512] = "";

    REQUIRE(strlen(text) == length && strnlen(text, 500) == length);
    REQUIRE(!strchr(text, 'z') && !strrchr(text, 'z') && !strstr(text, "zy"));
    REQUIRE(!memchr(text, 'z', length) && !memrchr(text, 'z', length));
    REQUIRE(memchr(text, 0, 500) == text + length && !memcmp(text, same, length));
    REQUIRE(!strcmp(text, same) && !strcmp(same, text) && !strncmp(same, text, 500));
    REQUIRE(!strcasecmp(text, same) && !strcasecmp(same, text));
    REQUIRE(strspn(text, "ab") == length && strcspn(text, "yz") == length);
    REQUIRE(strcspn(text, many) == length);
    REQUIRE(stpcpy(copy, text) == copy + length && stpncpy(copy, text, 500) == copy + length);
}

/* The string is all that is not pending, in the midst of a page and at its end. */
CASE(strings_between_receives)
{
    static _Alignas(4096) char pages[2 * 4096], same[4096];
    static const size_t lengths[] = {0, 2, 5, 14, 40, 150};

    for (int start = 3968 - 3; start < 4096 + 3; start += 3) {
        for (size_t i = 0; i < sizeof(lengths) / sizeof(*lengths); i++) {
            char *text = pages + start, *end = text + lengths[i] + 1;

            memset(pages, 'a', sizeof(pages));
            memset(same, 'a', sizeof(same));
            end[-1] = same[1 + lengths[i]] = '\0';
            MPI_Irecv(text - 400, 400, MPI_CHAR, peer, 0, WORLD, &requests[0]);
            MPI_Irecv(end, 400, MPI_CHAR, peer, 0, WORLD, &requests[1]);
            use_string(text, same + 1, lengths[i]);
            for (int j = 0; j < 2; j++)
                MPI_Send(NULL, 0, MPI_CHAR, peer, 0, WORLD);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        }
    }
}

int main(int argc, char **argv)
{
    void (*const cases[])(void) = {one_field_of_one_element, edge_of_a_stencil,
                                   strings_between_receives, NULL};

    return run_cases(argc, argv, cases);
}
