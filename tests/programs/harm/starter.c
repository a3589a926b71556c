/* Runs the program that is its second argument, with one argument, in the way that its first names.
 */
#define _GNU_SOURCE
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *way = argv[1];
    char line[4096];
    int status = 1;
    pid_t child;

    snprintf(line, sizeof(line), "'%s' \"%s\"", argv[2], argv[argc - 1]);
    if (!strcmp(way, "execl"))
        execl(argv[2], argv[2], argv[3], NULL);
    if (!strcmp(way, "execle"))
        execle(argv[2], argv[2], argv[3], NULL, environ);
    if (!strcmp(way, "posix_spawnp") &&
        !posix_spawnp(&child, argv[2], NULL, NULL, argv + 2, environ))
        waitpid(child, &status, 0);
    if (!strcmp(way, "system"))
        status = system(line); /* NOLINT(cert-env33-c): that is the point */
    if (!strcmp(way, "popen"))
        status = pclose(popen(line, "w")); /* NOLINT(cert-env33-c): likewise */
    return status != 0;
}
