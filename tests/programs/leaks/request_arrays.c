/* Each Wait and Test form frees just the requests it completes, in an array of 100,000. */
#include "expect_handles.h"

#define SELF MPI_COMM_SELF
#define SLOTS 100000
#define LATE_EVERY 25000
#define LATE_TAG 1

enum form {
    WAITALL,
    TESTALL,
    WAITSOME,
    TESTSOME,
    WAITANY,
    TESTANY,
    FORMS
};

static MPI_Request requests[SLOTS], late[FORMS][SLOTS / LATE_EVERY];
static int indices[SLOTS];

static int is_late(int slot)
{
    return slot % LATE_EVERY == 7;
}

/* Returns how many receives have been given their message; the late ones have not. */
static int post(int every)
{
    int ready = 0;

    for (int slot = 0; slot < SLOTS; slot++) {
        requests[slot] = MPI_REQUEST_NULL;
        if (is_late(slot)) {
            MAKE("request", MPI_Irecv(NULL, 0, MPI_INT, 0, LATE_TAG, SELF, &requests[slot]));
        } else if (slot % every == every - 1) {
            REQUIRE(MPI_Irecv(NULL, 0, MPI_INT, 0, 0, SELF, &requests[slot]) == MPI_SUCCESS);
            MPI_Send(NULL, 0, MPI_INT, 0, 0, SELF);
            ready++;
        }
    }
    return ready;
}

static void set_late_ones_aside(enum form form)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        if (is_late(slot)) {
            late[form][slot / LATE_EVERY] = requests[slot];
            requests[slot] = MPI_REQUEST_NULL;
        }
    }
}

static int complete_some(enum form form)
{
    int count = 1;

    if (form == WAITSOME)
        MPI_Waitsome(SLOTS, requests, &count, indices, MPI_STATUSES_IGNORE);
    else if (form == TESTSOME)
        MPI_Testsome(SLOTS, requests, &count, indices, MPI_STATUSES_IGNORE);
    else if (form == WAITANY)
        MPI_Waitany(SLOTS, requests, indices, MPI_STATUS_IGNORE);
    else
        MPI_Testany(SLOTS, requests, indices, &count, MPI_STATUS_IGNORE);
    return count;
}

static void exercise(enum form form)
{
    /* The any forms scan the array once per request. */
    int ready = post(form >= WAITANY ? SLOTS / 10 : 1), done;

    MPI_Testall(SLOTS, requests, &done, MPI_STATUSES_IGNORE);
    REQUIRE(!done);
    while (form >= WAITSOME && ready > 0)
        ready -= complete_some(form);
    set_late_ones_aside(form);
    if (form == WAITALL)
        MPI_Waitall(SLOTS, requests, MPI_STATUSES_IGNORE);
    while (form == TESTALL && !done)
        MPI_Testall(SLOTS, requests, &done, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    start_twin(argc, argv, 1);
    for (enum form form = 0; form < FORMS; form++)
        exercise(form);
    for (enum form form = 0; form < FORMS; form++) {
        for (int i = 0; i < SLOTS / LATE_EVERY; i++) {
            MPI_Send(NULL, 0, MPI_INT, 0, LATE_TAG, SELF);
            RELEASE("request", MPI_Wait(&late[form][i], MPI_STATUS_IGNORE));
        }
    }
    return finish_mpi();
}
