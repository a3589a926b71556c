/*
 * Each launcher leaves its own variables in a rank's environment. One that runs inside another's
 * allocation passes the outer one's variables on, so the inner kinds are tried first. A key
 * is made only of what the launcher itself sets, since ssh takes no scheduler's variable along.
 */
#include "mpi/launcher.h"

#include <errno.h>

#include "os/procfs.h"
#include "record/ownership.h"

#define MAX_VALUE_BYTES 256
#define MAX_JOB_ID_BYTES 64
#define MAX_ANCESTORS 32
#define MAX_NODE_LIST_BYTES 16384

struct launch {
    pid_t pid;
    char **environment;
    struct identity *identity;
    GString *key;
    const char *step; /* Slurm's, if srun itself started the rank */
    s32 node_count;
};

static const char *variable(const struct launch *launch, const char *name)
{
    const char *value = g_environ_getenv(launch->environment, name);

    return value && *value ? value : NULL;
}

static s32 number(const struct launch *launch, const char *name)
{
    const char *text = variable(launch, name);
    guint64 value;

    return text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXINT32, &value, NULL) ? (s32)value
                                                                                     : -1;
}

static void add_to_key(struct launch *launch, const char *part)
{
    if (part)
        g_string_append_printf(launch->key, "/%.*s", MAX_VALUE_BYTES, part);
}

static void add_process_to_key(struct launch *launch, pid_t pid)
{
    struct lineage lineage = {0};

    procfs__lineage(pid, &lineage);
    g_string_append_printf(launch->key, "/%s:%d@%llu", g_get_host_name(), pid, lineage.start_ticks);
}

struct fork {
    pid_t parent, child;
};

/* The nearest ancestor without the rank's variable: shells in between have inherited it. */
static struct fork find_launcher(const struct launch *launch, const char *rank_variable)
{
    struct fork fork = {launch->pid, launch->pid};
    struct lineage lineage;

    for (int i = 0; i < MAX_ANCESTORS && !procfs__lineage(fork.parent, &lineage); i++) {
        g_autofree char *value = launcher__getenv(lineage.parent, rank_variable);

        fork = (struct fork){lineage.parent, fork.parent};
        if (g_strcmp0(value, variable(launch, rank_variable)) != 0)
            break;
    }
    return fork;
}

static bool is_on_one_node(const struct identity *identity)
{
    return identity->size > 0 && identity->local_size == identity->size;
}

static void describe_open_mpi(struct launch *launch)
{
    launch->identity->size = number(launch, "OMPI_COMM_WORLD_SIZE");
    launch->identity->local_size = number(launch, "OMPI_COMM_WORLD_LOCAL_SIZE");
    launch->node_count = number(launch, "OMPI_MCA_orte_num_nodes");
    add_to_key(launch, variable(launch, "PMIX_NAMESPACE"));
    /* A namespace is made from mpirun's process id, which recurs; its port adds to it. */
    if (variable(launch, "OMPI_MCA_orte_hnp_uri"))
        add_to_key(launch, variable(launch, "OMPI_MCA_orte_hnp_uri"));
    else if (is_on_one_node(launch->identity))
        add_to_key(launch, variable(launch, "PMIX_SERVER_URI2"));
}

static const char *option_value(char **arguments, const char *option)
{
    for (; arguments && *arguments; arguments++)
        if (strcmp(*arguments, option) == 0)
            return arguments[1];
    return NULL;
}

/* A launcher forks each world's ranks in order, so the world starts at the latest rank 0. */
static pid_t first_of_world(struct fork fork)
{
    g_auto(GStrv) children = procfs__children(fork.parent);
    bool reached = false;

    for (guint i = children ? g_strv_length(children) : 0; i-- > 0;) {
        pid_t child = (pid_t)g_ascii_strtoll(children[i], NULL, 10);

        reached |= child == fork.child;
        g_autofree char *rank = reached ? launcher__getenv(child, "PMI_RANK") : NULL;

        if (g_strcmp0(rank, "0") == 0)
            return child;
    }
    return fork.parent;
}

/* For launchers that give a spawned world nothing of its own. */
static void add_spawn_to_key(struct launch *launch, struct fork fork)
{
    if (number(launch, "PMI_SPAWNED") <= 0)
        return;
    add_to_key(launch, "spawned");
    if (is_on_one_node(launch->identity))
        add_process_to_key(launch, first_of_world(fork));
}

/*
 * MPICH's Hydra names no job, but all its proxies are told mpiexec's address and their group's
 * number. Intel's has both in variables. Under PALS, sites' wrappers set Hydra's for oneCCL's sake.
 */
static void describe_hydra(struct launch *launch)
{
    struct fork proxy = find_launcher(launch, variable(launch, "PMI_RANK") ? "PMI_RANK" : "PMI_ID");
    g_auto(GStrv) arguments = procfs__arguments(proxy.parent);
    const char *address = option_value(arguments, "--control-port");

    address = address ?: variable(launch, "I_MPI_HYDRA_UUID");
    address = address ?: variable(launch, "PALS_APID");
    launch->identity->size = number(launch, "PMI_SIZE");
    launch->identity->local_size = number(launch, "MPI_LOCALNRANKS");
    add_to_key(launch, address);
    add_to_key(launch, option_value(arguments, "--pgid") ?: variable(launch, "HYDRA_BSTRAP_PGID"));
    if (!address || is_on_one_node(launch->identity))
        add_process_to_key(launch, proxy.parent);
    add_spawn_to_key(launch, proxy);
}

/* Hydra 3.2 sets nothing that other PMI launchers do not. */
static bool is_under_hydra_proxy(const struct launch *launch)
{
    g_auto(GStrv) arguments = procfs__arguments(find_launcher(launch, "PMI_RANK").parent);

    return option_value(arguments, "--control-port") != NULL;
}

static void describe_gforker(struct launch *launch)
{
    struct fork mpiexec = find_launcher(launch, "PMI_RANK");

    launch->identity->size = launch->identity->local_size = number(launch, "PMI_SIZE");
    add_process_to_key(launch, mpiexec.parent);
    add_spawn_to_key(launch, mpiexec);
}

static void describe_mpirun_rsh(struct launch *launch)
{
    launch->identity->size = number(launch, "MPIRUN_NPROCS");
    launch->identity->local_size = number(launch, "MPISPAWN_LOCAL_NPROCS");
    launch->node_count = number(launch, "MPISPAWN_NNODES");
    add_to_key(launch, variable(launch, "MPIRUN_ID"));
    add_to_key(launch, variable(launch, "MPIRUN_NPROCS"));
    /* In a launch by a tree, the address is that of the node's parent. */
    if (number(launch, "USE_LINEAR_SSH") != 0) {
        add_to_key(launch, variable(launch, "MPISPAWN_MPIRUN_HOST"));
        add_to_key(launch, variable(launch, "MPISPAWN_CHECKIN_PORT"));
    }
}

/* With PMIx, PALS does not tell the size. */
static void describe_pals(struct launch *launch)
{
    launch->identity->size = number(launch, "PMI_SIZE");
    launch->identity->local_size =
        number(launch, variable(launch, "PALS_LOCAL_SIZE") ? "PALS_LOCAL_SIZE" : "PMI_LOCAL_SIZE");
    if (variable(launch, "PALS_APID"))
        add_to_key(launch, variable(launch, "PALS_APID"));
    else
        add_process_to_key(launch, find_launcher(launch, "PALS_RANKID").parent);
}

static void describe_flux(struct launch *launch)
{
    launch->identity->size = number(launch, "FLUX_JOB_SIZE");
    add_to_key(launch, variable(launch, "FLUX_JOB_ID"));
}

/* The node's entry in a list such as "2(x3),1", or -1. */
static s32 tasks_on_node(const char *list, s64 node)
{
    while (list && node >= 0 && g_ascii_isdigit(*list)) {
        char *end;
        guint64 tasks = g_ascii_strtoull(list, &end, 10);
        guint64 nodes = g_str_has_prefix(end, "(x") ? g_ascii_strtoull(end + 2, NULL, 10) : 1;

        if ((guint64)node < nodes)
            return tasks <= G_MAXINT32 ? (s32)tasks : -1;
        node -= (s64)nodes;
        list = strchr(end, ',');
        list = list ? list + 1 : NULL;
    }
    return -1;
}

static void describe_srun(struct launch *launch)
{
    launch->identity->size = number(launch, "SLURM_STEP_NUM_TASKS");
    launch->identity->local_size = tasks_on_node(variable(launch, "SLURM_STEP_TASKS_PER_NODE"),
                                                 number(launch, "SLURM_NODEID"));
    launch->node_count = number(launch, "SLURM_STEP_NUM_NODES");
    launch->step = variable(launch, "SLURM_STEP_ID");
    add_to_key(launch, launch->step);
    add_to_key(launch, variable(launch, "PMI_JOBID"));
    add_to_key(launch, variable(launch, "PMIX_NAMESPACE"));
    add_to_key(launch, variable(launch, "SLURM_JOB_ID"));
    /* A job that Slurm has queued again keeps its id, and numbers its steps anew. */
    add_to_key(launch, variable(launch, "SLURM_RESTART_COUNT"));
}

static void describe_pmix(struct launch *launch)
{
    add_to_key(launch, variable(launch, "PMIX_NAMESPACE"));
}

static void describe_pmi(struct launch *launch)
{
    launch->identity->size = number(launch, "PMI_SIZE");
    if (variable(launch, "PMI_JOBID"))
        add_to_key(launch, variable(launch, "PMI_JOBID"));
    else
        add_process_to_key(launch, find_launcher(launch, "PMI_RANK").parent);
}

static const struct launcher {
    const char *name;
    const char *rank_variable;
    const char *other_variable; /* a number that must be there too */
    void (*describe)(struct launch *launch);
    bool (*fits)(const struct launch *launch); /* where variables do not tell */
} launchers[] = {
    {"openmpi", "OMPI_COMM_WORLD_RANK", NULL, describe_open_mpi, NULL},
    {"hydra", "PMI_RANK", "MPI_LOCALNRANKS", describe_hydra, NULL},
    {"hydra", "PMI_ID", "MPI_LOCALNRANKS", describe_hydra, NULL},
    {"hydra", "PMI_RANK", NULL, describe_hydra, is_under_hydra_proxy},
    {"gforker", "PMI_RANK", "MPI_APPNUM", describe_gforker, NULL},
    {"mpirun_rsh", "MV2_COMM_WORLD_RANK", "MPIRUN_ID", describe_mpirun_rsh, NULL},
    {"mpirun_rsh", "MVP_COMM_WORLD_RANK", "MPIRUN_ID", describe_mpirun_rsh, NULL},
    {"flux", "FLUX_TASK_RANK", NULL, describe_flux, NULL},
    /* A batch script has a rank but no step, and salloc's shell has a step beyond any int. */
    {"srun", "SLURM_PROCID", "SLURM_STEP_ID", describe_srun, NULL},
    /* Flux and srun set its variables too, for Cray MPICH. */
    {"pals", "PALS_RANKID", NULL, describe_pals, NULL},
    {"pmix", "PMIX_RANK", NULL, describe_pmix, NULL},
    {"pmi", "PMI_RANK", NULL, describe_pmi, NULL},
};

static void describe_launch(struct launch *launch)
{
    struct identity *identity = launch->identity;

    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        const struct launcher *launcher = &launchers[i];

        identity->rank = number(launch, launcher->rank_variable);
        if (identity->rank < 0 ||
            (launcher->other_variable && number(launch, launcher->other_variable) < 0) ||
            (launcher->fits && !launcher->fits(launch)))
            continue;
        g_string_append(launch->key, launcher->name);
        launcher->describe(launch);
        if (identity->size <= identity->rank)
            identity->size = -1;
        return;
    }
    g_string_append(launch->key, "singleton");
    identity->rank = 0;
    identity->size = identity->local_size = 1;
}

/* ssh takes no variable along, but Slurm, PBS and Torque can put its session in the job's cgroup.
 */
static char *job_of_cgroup(pid_t pid)
{
    static const char pattern[] =
        "(?|/job_([0-9]+)/step_extern|/(?:pbs_jobs\\.service/jobid|torque)/([0-9][^/\\n]*))";
    g_autofree char *cgroups = procfs__read(pid, "cgroup");
    g_auto(GStrv) parts = g_regex_split_simple(pattern, cgroups ?: "", G_REGEX_RAW, 0);

    return g_strv_length(parts) > 1 ? g_strdup(parts[1]) : NULL;
}

static char *scheduler_job(const struct launch *launch)
{
    static const char *const names[] = {"FLUX_JOB_ID", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (variable(launch, names[i]))
            return g_strdup(variable(launch, names[i]));
    return job_of_cgroup(launch->pid);
}

/* Fit for a file name. Without a scheduler, it is a digest of the key. */
static const char *short_id(const struct launch *launch)
{
    g_autofree char *job = scheduler_job(launch);
    g_autoptr(GString) id = g_string_new(job);

    if (!job)
        return ownership__id_of_key(launch->key->str);
    if (launch->step)
        g_string_append_printf(id, ".%s", launch->step);
    g_string_truncate(id, MAX_JOB_ID_BYTES);
    g_string_replace(id, "ƒ", "f", 0); /* Flux accepts either */
    return g_intern_string(g_strcanon(id->str, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS ".-", '_'));
}

/* Only srun says which nodes have ranks: mpirun may use but a part of its allocation. */
static void describe_nodes(const struct launch *launch)
{
    const char *list = variable(launch, "SLURM_STEP_NODELIST");
    const char *name = variable(launch, "SLURMD_NODENAME");
    struct identity *identity = launch->identity;

    identity->node_count = is_on_one_node(identity) ? 1 : MAX(launch->node_count, 0);
    if (launch->step && list && name && strlen(list) + strlen(name) <= MAX_NODE_LIST_BYTES) {
        identity->node_list = g_intern_string(list);
        identity->node_name = g_intern_string(name);
    }
}

static int describe_command(pid_t pid, struct identity *identity)
{
    g_auto(GStrv) arguments = procfs__arguments(pid);

    if (!arguments)
        return -errno;
    if (!arguments[0])
        return -ESRCH; /* it has exited, or is a kernel thread */

    g_autofree char *command = g_strjoinv(" ", arguments);
    g_autofree char *program = g_path_get_basename(arguments[0]);

    identity->command = g_intern_string(command);
    identity->program = g_intern_string(program);
    return 0;
}

int launcher__identify(pid_t pid, struct identity *identity)
{
    g_auto(GStrv) environment = procfs__environment(pid);
    int result = environment ? 0 : -errno;

    *identity = (struct identity){.rank = -1, .size = -1, .local_size = -1};
    if (!result)
        result = describe_command(pid, identity);
    if (!result)
        result = procfs__owner(pid, &identity->uid, &identity->gid);
    if (result)
        return result;
    identity->is_protected = !procfs__is_open_to(pid, identity->uid);

    g_autoptr(GString) key = g_string_new(NULL);
    struct launch launch = {pid, environment, identity, key, NULL, 0};

    describe_launch(&launch);
    describe_nodes(&launch);
    /* A shell that was launched as a one-task job may run many programs. */
    if (identity->size == 1)
        add_process_to_key(&launch, pid);
    identity->job_key = g_intern_string(key->str);
    identity->job_id = short_id(&launch);
    return 0;
}

char *launcher__getenv(pid_t pid, const char *name)
{
    g_auto(GStrv) environment = procfs__environment(pid);

    return environment ? g_strdup(g_environ_getenv(environment, name)) : NULL;
}
