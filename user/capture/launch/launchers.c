#include "capture/launch/launchers.h"

#include <fcntl.h>

#include "agent/injection.h"
#include "mpi/library.h"

bool launchers__include(const char *name)
{
    static const char *const prefixes[] = {"mpirun", "mpiexec", "orterun", "prterun",
                                           "orted",  "prted",   "hydra_",  "mpispawn"};

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(name, prefixes[i]))
            return true;
    }
    return false;
}

static bool comes_to_gate(const char *path)
{
    struct module *program = injection__reaches(path)
                                 ? module__new(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC), path)
                                 : NULL;
    bool calls_mpi = program && library__calls_mpi(program);

    module__free(program);
    return calls_mpi;
}

bool launchers__ranks_come_to_gate(char **command)
{
    g_autofree char *name = g_path_get_basename(command[0]);
    g_autofree char *program = NULL;

    /* A colon brings further programs, and in a Slurm job its daemon may start the ranks. */
    if (!launchers__include(name) || !injection__reaches(command[0]) ||
        g_strv_contains((const char *const *)command, ":") || g_getenv("SLURM_JOB_ID"))
        return false;
    for (char **word = command + 1; *word && !program; word++)
        program = g_find_program_in_path(*word);
    return program && comes_to_gate(program);
}
