/*
 * The requests about variables, with their fields and then those of the reply. A connection opens
 * one process, and its sessions end with it. An empty object is none. The C library uses this too.
 */
#pragma once

/* Names a monitor's socket, in a caller's environment. */
#define SOCKET_VARIABLE "MPITRACE_SOCKET"

#define REQUEST_OPEN "pvar.open"   /* process key */
#define REQUEST_COUNT "pvar.count" /* -> count */
#define REQUEST_FIND "pvar.find"   /* name -> index */
/*
 * index -> name, framework, component, description, why it is unreadable, verbosity, class, type,
 * bind, flags, valid, then a value and a name for each enumerator
 */
#define REQUEST_INFO "pvar.info"
/* name, object, whether to add objects up -> type, then bits, quality and label for each element */
#define REQUEST_QUERY "pvar.query"
#define REQUEST_BEGIN "pvar.begin"   /* -> session */
#define REQUEST_END "pvar.end"       /* session */
#define REQUEST_BIND "pvar.bind"     /* session, index, object -> handle, count */
#define REQUEST_UNBIND "pvar.unbind" /* session, handle */
#define REQUEST_SHAPE "pvar.shape"   /* session, handle -> count, type */
/* session, handle, operation, for a write each element's bits -> for a read, as for a query */
#define REQUEST_APPLY "pvar.apply"

enum handle_operation {
    OPERATION_START,
    OPERATION_STOP,
    OPERATION_RESET,
    OPERATION_READ,
    OPERATION_READ_RESET,
    OPERATION_WRITE,
    OPERATION_COUNT
};

/* From better to worse; the first three are a read's status in the C library. */
enum quality {
    QUALITY_EXACT,
    QUALITY_LOWER_BOUND,
    QUALITY_ESTIMATE,
    QUALITY_UNKNOWN, /* there is no number */
};

enum pvar_flag {
    PVAR_READ_ONLY = 1 << 0,
    PVAR_CONTINUOUS = 1 << 1,
    PVAR_ATOMIC = 1 << 2,
};
