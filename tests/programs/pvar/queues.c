/*
 * For Open MPI, on 3 ranks. Rank 0 fills its queues, prints what MPI_T tells it, and then makes no
 * call until its input ends. Each line of input makes it overwrite a word of Open MPI's memory.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RANKS 3
#define FLOOD 500
#define MAX_VARIABLES 256
#define OB1_STATE_WORD 41

static int colour = -7;
static double share = 0.25;
static MPI_Comm comms[2];
static MPI_T_pvar_session session;
static MPI_T_pvar_handle handles[MAX_VARIABLES][2];
static int counts[MAX_VARIABLES][2];

/* As a component would, with Open MPI's numbers for classes, types and flags. */
static void register_plain_variables(void)
{
    int (*add)(const char *, const char *, const char *, const char *, const char *, int, int, int,
               void *, int, int, void *, void *, void *, void *) =
        dlsym(RTLD_DEFAULT, "mca_base_pvar_register");
    int (*make_enum)(const char *, const void *, void **) =
        dlsym(RTLD_DEFAULT, "mca_base_var_enum_create");
    int (*mark_invalid)(int) = dlsym(RTLD_DEFAULT, "mca_base_pvar_mark_invalid");
    static const struct {
        int value;
        const char *name;
    } colours[] = {{-7, "red"}, {9, "green"}, {0, NULL}};
    void *enumeration;

    make_enum("colours", colours, &enumeration);
    add("ompi", "test", "plain", "colour", "A\033[31m\nstate", 0, 0, 0, enumeration, 0, 0x180, NULL,
        NULL, NULL, &colour);
    mark_invalid(add("ompi", "test", "plain", "dead", "Of a closed component", 8, 3, 8, NULL, 0,
                     0x380, NULL, NULL, NULL, &share));
    add("ompi", "test", "plain", "share", "A share", 8, 3, 8, NULL, 0, 0x380, NULL, NULL, NULL,
        &share);
}

struct variable {
    char name[256];
    int verbosity, class, bind, readonly, continuous, atomic;
    MPI_Datatype type;
};

static int describe(int index, struct variable *found)
{
    int length = sizeof(found->name), none = 0;
    MPI_T_enum enumeration;

    return MPI_T_pvar_get_info(index, found->name, &length, &found->verbosity, &found->class,
                               &found->type, &enumeration, NULL, &none, &found->bind,
                               &found->readonly, &found->continuous, &found->atomic) == MPI_SUCCESS;
}

static void bind_all(int which, int monitored)
{
    struct variable found;
    int count;

    MPI_T_pvar_get_num(&count);
    for (int i = 0; i < count && i < MAX_VARIABLES; i++) {
        if (!describe(i, &found) || strstr(found.name, "flush"))
            continue;
        if (strstr(found.name, "ob1") || strstr(found.name, "hugepage") ||
            (monitored && strstr(found.name, "monitoring") &&
             (!which || !strstr(found.name, "messages")))) {
            MPI_T_pvar_handle_alloc(session, i, &comms[which], &handles[i][which],
                                    &counts[i][which]);
            if (!found.continuous)
                MPI_T_pvar_start(session, handles[i][which]);
        }
    }
}

static void print_all(void)
{
    struct variable found;
    int count;

    MPI_T_pvar_get_num(&count);
    for (int i = 0; i < count && i < MAX_VARIABLES; i++) {
        if (!describe(i, &found))
            continue;
        printf("variable %s %d %d %d %d %d %d\n", found.name, found.verbosity + 1, found.class,
               found.bind, found.readonly, found.continuous, found.atomic);
        for (int which = 0; which < 2 && counts[i][which]; which++) {
            union {
                unsigned narrow[RANKS];
                unsigned long long wide[RANKS];
            } values;

            MPI_T_pvar_read(session, handles[i][which], &values);
            printf("value %s %s", which ? "reversed" : "world", found.name);
            for (int j = 0; j < counts[i][which]; j++)
                printf(" %llu", found.type == MPI_UNSIGNED ? values.narrow[j] : values.wide[j]);
            putchar('\n');
        }
    }
}

static uint64_t *find_target(const char *name)
{
    int (*find)(const char *, int, int *) = dlsym(RTLD_DEFAULT, "mca_base_pvar_find_by_name");
    int (*get)(int, uint64_t **) = dlsym(RTLD_DEFAULT, "mca_base_pvar_get");
    uint64_t *comm = (uint64_t *)MPI_COMM_WORLD, *state = (uint64_t *)comm[OB1_STATE_WORD];
    /* The peers come after a header, a list and two mutexes. */
    uint64_t *peers = (uint64_t *)state[17 + 2 * sizeof(pthread_mutex_t) / 8], *variable = NULL;
    int index;

    if (!find(name, -1, &index))
        get(index, &variable);
    return variable                 ? variable
           : !strcmp(name, "comm")  ? comm
           : !strcmp(name, "state") ? state
           : !strcmp(name, "peers") ? peers
           : !strcmp(name, "peer")  ? (uint64_t *)peers[1]
                                    : dlsym(RTLD_DEFAULT, name);
}

/* Each line is a target, a word of it and a value; the word before is put back first. */
static void take_damage(void)
{
    uint64_t unused = 0, *word = &unused, original = 0;
    char line[256];

    while (fgets(line, sizeof(line), stdin)) {
        char *rest = strchr(line, ' ');

        *word = original;
        *rest++ = '\0';
        word = find_target(line) + strtoul(rest, &rest, 0);
        original = *word;
        *word = strstr(rest, "itself") ? (uint64_t)word : strtoull(rest, NULL, 0);
        puts("done");
    }
    *word = original;
}

static void communicate(int rank)
{
    int numbers[8] = {0}, sums[8];
    MPI_Win window;

    MPI_Bcast(numbers, 8, MPI_INT, 0, comms[0]);
    MPI_Reduce(numbers, sums, 4, MPI_INT, MPI_SUM, 0, comms[0]);
    MPI_Allreduce(numbers, sums, 2, MPI_INT, MPI_SUM, comms[1]);
    MPI_Win_allocate(sizeof(numbers), 1, MPI_INFO_NULL, comms[0], &(void *){NULL}, &window);
    MPI_Win_fence(0, window);
    MPI_Put(numbers, 3, MPI_INT, 1, 0, 3, MPI_INT, window);
    MPI_Get(sums, 1, MPI_INT, 2, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    for (int i = 0; rank == 1 && i < FLOOD; i++)
        MPI_Send(NULL, 0, MPI_INT, 0, 1, comms[0]);
    for (int i = 0; rank == 2 && i < 4; i++)
        MPI_Send(NULL, 0, MPI_INT, 2, 1, comms[1]);
    /* Messages do not overtake, so all those have arrived once these have. */
    for (int peer = 1; peer < RANKS; peer++) {
        if (rank == peer)
            MPI_Send(NULL, 0, MPI_INT, 0, 2, comms[0]);
        else if (!rank)
            MPI_Recv(NULL, 0, MPI_INT, peer, 2, comms[0], MPI_STATUS_IGNORE);
    }
}

static void hold_queues(void)
{
    MPI_Request requests[5];

    for (int i = 0; i < 5; i++)
        MPI_Irecv(NULL, 0, MPI_INT, i < 3 ? 2 : MPI_ANY_SOURCE, 3, comms[0], &requests[i]);
    print_all();
    printf("ready %d %d\n", getpid(), MPI_Comm_c2f(comms[1]));
    take_damage();
    for (int i = 0; i < 5; i++)
        MPI_Cancel(&requests[i]);
    MPI_Waitall(5, requests, MPI_STATUSES_IGNORE);
}

int main(int argc, char **argv)
{
    int rank, provided, arrived = 0;

    setlinebuf(stdout);
    MPI_Init(&argc, &argv);
    MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    register_plain_variables();
    MPI_T_pvar_session_create(&session);
    comms[0] = MPI_COMM_WORLD;
    bind_all(0, argc > 1);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comms[1]);
    MPI_Comm_set_name(comms[1], "reversed");
    bind_all(1, argc > 1);
    communicate(rank);
    if (!rank)
        hold_queues();
    for (int peer = 1; !rank && peer < RANKS; peer++)
        MPI_Send(NULL, 0, MPI_INT, peer, 4, MPI_COMM_WORLD);
    while (rank && !arrived) {
        MPI_Iprobe(0, 4, MPI_COMM_WORLD, &arrived, MPI_STATUS_IGNORE);
        usleep(10000);
    }
    MPI_Finalize();
    return 0;
}
