/*
 * Has no MPI of its own, and tests for it as libraries do. It loads the MPI library, and then the
 * plug-in again and again, all with RTLD_LOCAL.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

extern int MPI_Init(int *, char ***) __attribute__((weak));

int main(int argc, char **argv)
{
    static const int modes[] = {RTLD_LAZY, RTLD_NOW, RTLD_LAZY | RTLD_DEEPBIND};
    void *library = dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL);
    int failed;

    if (argc != 3 || !library || MPI_Init || dlsym(RTLD_DEFAULT, "PMPI_Init"))
        return 1;
    failed = ((int (*)(void *, void *))dlsym(library, "MPI_Init"))(NULL, NULL);
    for (int i = 0; i < 3; i++) {
        void *plugin = dlopen(argv[2], modes[i] | RTLD_LOCAL);

        failed |= ((int (*)(const char *))dlsym(plugin, "send_every_way"))(argv[1]);
        dlclose(plugin);
    }
    return failed | ((int (*)(void))dlsym(library, "MPI_Finalize"))();
}
