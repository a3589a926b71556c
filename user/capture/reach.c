#include "capture/reach.h"

#include <string.h>

#include "capture/catalog.h"
#include "mpi/calls.h"
#include "mpi/library.h"

/* The files that are loaded after the MPI library are first read at a probed call. */
static const char *const callable_first[] = {
    "MPI_Error_class",   "MPI_Error_string",        "MPI_Finalized",
    "MPI_Get_version",   "MPI_Get_library_version", "MPI_Initialized",
    "MPI_Info_create",   "MPI_Info_create_env",     "MPI_Session_create_errhandler",
    "MPI_T_init_thread",
};

/* Old Fortran names that a binding may pass on to their successors. */
static const char *const renamed[] = {
    "MPI_Address",     "MPI_Errhandler_get", "MPI_Errhandler_set", "MPI_Keyval_free",
    "MPI_Attr_delete", "MPI_Type_extent",    "MPI_Type_hindexed",  "MPI_Type_hvector",
    "MPI_Type_lb",     "MPI_Type_struct",    "MPI_Type_ub",        NULL,
};

static bool matches_any(const char *text, const char *const *patterns)
{
    while (*patterns && !g_pattern_match_simple(*patterns, text))
        patterns++;
    return *patterns;
}

/* Those import every function, but their caller's imports tell which are used. */
static bool is_fortran_binding(struct module *module)
{
    static const char *const names[] = {"libmpi*fort*", "libmpi_mpifh*", "libmpi_usempi*", NULL};

    return matches_any(module__soname(module) ?: "", names);
}

/* Returns false if the symbol may lead to any function. */
static bool add_import(const char *symbol, bool *functions)
{
    static const char *const c_names[] = {"MPI_*", "PMPI_*", "MPIX_*", "PMPIX_*", NULL};
    static const char *const fortran_names[] = {"mpi_*", "pmpi_*", "mpix_*", "pmpix_*", NULL};
    static const char *const no_calls[] = {"mpi_fortran_*", "mpi_sizeof_*", "mpi_*_fn_*", NULL};
    static const char *const lookups[] = {"dlsym", "dlvsym", "dlopen", "dlmopen", NULL};
    unsigned function = library__wrapped_function(symbol);

    if (matches_any(symbol, c_names)) {
        functions[function ?: FIRST_UNLISTED_ID] = true;
        return true;
    }
    if (!function)
        return !matches_any(symbol, lookups) &&
               (!matches_any(symbol, fortran_names) || matches_any(symbol, no_calls));

    g_autofree char *large = g_strconcat(call_table[function].name, "_c", NULL);

    functions[function] = functions[calls__find(large) ?: function] = true;
    return !g_strv_contains(renamed, call_table[function].name);
}

static bool add_module(struct module *module, bool *functions)
{
    enum module_role role = library__module_role(module);

    if (role == MODULE_OTHER || role == MODULE_LIBRARY || is_fortran_binding(module))
        return true;
    for (const char *name = NULL; (name = module__next_import(module, name));) {
        if ((strcasestr(name, "mpi") || g_str_has_prefix(name, "dl")) &&
            !add_import(name, functions))
            return false;
    }
    return true;
}

/*
 * The library may get a reference to a handle of the program's, and free it. If only the freeing
 * were seen, it would pass for the end of the handle.
 */
static void add_getters(bool *functions)
{
    bool is_freed[HANDLE_KIND_COUNT] = {false};

    for (unsigned function = 1; function < FIRST_UNLISTED_ID; function++)
        is_freed[call_table[function].rule.freed_kind] |= functions[function];
    for (unsigned function = 1; function < FIRST_UNLISTED_ID; function++) {
        unsigned kind = call_table[function].rule.made_kind;

        if (kind && is_freed[kind] &&
            (kind == HANDLE_GROUP || strstr(call_table[function].name, "_get_")))
            functions[function] = true;
    }
}

void reach__find(struct space *space, struct module *library, bool *functions)
{
    size_t count;
    const struct mapping *mappings = space__mappings(space, &count);
    bool is_known = !module__is_program(library);

    for (size_t i = 0; i < G_N_ELEMENTS(callable_first); i++)
        functions[calls__find(callable_first[i])] = true;
    for (size_t i = 0; i < count && is_known; i++)
        is_known = mappings[i].gone || add_module(mappings[i].module, functions);
    add_getters(functions);
    if (!is_known)
        memset(functions, true, MAX_FUNCTIONS);
    else if (functions[FIRST_UNLISTED_ID])
        memset(functions + FIRST_UNLISTED_ID, true, FIRST_PAIR_FUNCTION - FIRST_UNLISTED_ID);
}
