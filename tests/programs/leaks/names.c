/* A published name and, with the second argument "port", a port. Both are known by their text. */
#include "expect_handles.h"

int main(int argc, char **argv)
{
    char port[MPI_MAX_PORT_NAME] = "nowhere", copy[MPI_MAX_PORT_NAME], service[] = "ocean";
    const int opens_port = argc > 2 && strcmp(argv[2], "port") == 0;

    start_twin(argc, argv, 1);
    if (opens_port)
        MAKE("port", MPI_Open_port(MPI_INFO_NULL, port));
    memcpy(copy, port, sizeof(copy));
    MAKE("name", MPI_Publish_name("ocean", MPI_INFO_NULL, port));
    RELEASE("name", MPI_Unpublish_name(service, MPI_INFO_NULL, copy));
    if (opens_port)
        RELEASE("port", MPI_Close_port(copy));
    return finish_mpi();
}
