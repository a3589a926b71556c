#include "mpi/calls.h"

#include <glib.h>

static const char *const class_names[CLASS_COUNT] = {
    [CLASS_OTHER] = "other",
    [CLASS_INIT] = "init",
    [CLASS_P2P] = "p2p",
    [CLASS_WAIT] = "wait",
    [CLASS_COLLECTIVE] = "collective",
    [CLASS_RMA] = "rma",
    [CLASS_IO] = "io",
    [CLASS_COMM] = "comm",
    [CLASS_TYPE] = "type",
    [CLASS_TOOL] = "tool",
    [CLASS_LOCAL] = "local",
};

static const char *const handle_kind_names[HANDLE_KIND_COUNT] = {
    [HANDLE_NONE] = "none",
    [HANDLE_REQUEST] = "request",
    [HANDLE_DATATYPE] = "datatype",
    [HANDLE_GROUP] = "group",
    [HANDLE_COMM] = "communicator",
    [HANDLE_OP] = "op",
    [HANDLE_FILE] = "file",
    [HANDLE_WIN] = "window",
    [HANDLE_INFO] = "info",
    [HANDLE_KEYVAL] = "keyval",
    [HANDLE_ERRHANDLER] = "errhandler",
    [HANDLE_MEMORY] = "memory",
    [HANDLE_MESSAGE] = "message",
    [HANDLE_SESSION] = "session",
    [HANDLE_PORT] = "port",
    [HANDLE_NAME] = "name",
    [HANDLE_PAIR] = "pair",
};

unsigned calls__find(const char *name)
{
    for (unsigned id = 1; id < FIRST_UNLISTED_ID; id++)
        if (call_table[id].name && g_ascii_strcasecmp(call_table[id].name, name) == 0)
            return id;
    return 0;
}

const char *calls__class_name(enum call_class class)
{
    return class < CLASS_COUNT ? class_names[class] : "unknown";
}

const char *calls__handle_kind_name(enum handle_kind kind)
{
    return kind < HANDLE_KIND_COUNT ? handle_kind_names[kind] : "unknown";
}
