/*
 * Performance variables of a process that mpitrace is tracing, with calls shaped like MPI_T's.
 * Link with `pkg-config --libs mpitrace-pvar`. Any thread may call; a child of fork() must open
 * the process anew. Each call waits for the tracer's answer, so keep them out of inner loops.
 */
#ifndef MPITRACE_PVAR_H
#define MPITRACE_PVAR_H

#ifdef __cplusplus
extern "C" {
#endif

/* What every call returns. A read that succeeds gives 0 or more, which says how exact it is. */
enum mpitrace_pvar_status {
    MPITRACE_PVAR_SUCCESS = 0,
    MPITRACE_PVAR_LOWER_BOUND = 1,
    MPITRACE_PVAR_ESTIMATE = 2,
    MPITRACE_PVAR_ERR_REFUSED = -1,   /* a bad argument, or a limit was reached */
    MPITRACE_PVAR_ERR_NO_TRACER = -2, /* none has the process, or it may not be shown to you */
    MPITRACE_PVAR_ERR_INVALID_NAME = -3,
    MPITRACE_PVAR_ERR_INVALID_INDEX = -4,
    MPITRACE_PVAR_ERR_INVALID_OBJECT = -5,
    MPITRACE_PVAR_ERR_INVALID_SESSION = -6,
    MPITRACE_PVAR_ERR_INVALID_HANDLE = -7,
    MPITRACE_PVAR_ERR_NO_STARTSTOP = -8,
    MPITRACE_PVAR_ERR_NO_WRITE = -9,
    MPITRACE_PVAR_ERR_NO_ATOMIC = -10,
    MPITRACE_PVAR_ERR_GONE = -11,       /* the variable's source has gone away */
    MPITRACE_PVAR_ERR_UNAVAILABLE = -12 /* the value is not known, or cannot be read */
};

enum mpitrace_pvar_class {
    MPITRACE_PVAR_CLASS_STATE,
    MPITRACE_PVAR_CLASS_LEVEL,
    MPITRACE_PVAR_CLASS_SIZE,
    MPITRACE_PVAR_CLASS_PERCENTAGE, /* from 0.0 to 1.0 */
    MPITRACE_PVAR_CLASS_HIGHWATERMARK,
    MPITRACE_PVAR_CLASS_LOWWATERMARK,
    MPITRACE_PVAR_CLASS_COUNTER,
    MPITRACE_PVAR_CLASS_AGGREGATE,
    MPITRACE_PVAR_CLASS_TIMER,
    MPITRACE_PVAR_CLASS_GENERIC
};

/* The C type of each element of a value. */
enum mpitrace_pvar_type {
    MPITRACE_PVAR_INT,
    MPITRACE_PVAR_UNSIGNED,
    MPITRACE_PVAR_UNSIGNED_LONG,
    MPITRACE_PVAR_UNSIGNED_LONG_LONG,
    MPITRACE_PVAR_SIZE_T,
    MPITRACE_PVAR_STRING,
    MPITRACE_PVAR_VERSION_STRING,
    MPITRACE_PVAR_BOOL,
    MPITRACE_PVAR_DOUBLE,
    MPITRACE_PVAR_LONG,
    MPITRACE_PVAR_INT32,
    MPITRACE_PVAR_UINT32,
    MPITRACE_PVAR_INT64,
    MPITRACE_PVAR_UINT64
};

/* The kind of object that a variable is about. An object is named by a string. */
enum mpitrace_pvar_bind {
    MPITRACE_PVAR_BIND_NO_OBJECT,
    MPITRACE_PVAR_BIND_COMM, /* by name or Fortran handle; NULL is MPI_COMM_WORLD */
    MPITRACE_PVAR_BIND_DATATYPE,
    MPITRACE_PVAR_BIND_ERRHANDLER,
    MPITRACE_PVAR_BIND_FILE,
    MPITRACE_PVAR_BIND_GROUP,
    MPITRACE_PVAR_BIND_OP,
    MPITRACE_PVAR_BIND_REQUEST,
    MPITRACE_PVAR_BIND_WIN,
    MPITRACE_PVAR_BIND_MESSAGE,
    MPITRACE_PVAR_BIND_INFO,
    MPITRACE_PVAR_BIND_SESSION,
    /* For these, NULL is the total over all objects, if they can be added up. */
    MPITRACE_PVAR_BIND_FUNCTION,    /* "MPI_Send" */
    MPITRACE_PVAR_BIND_HANDLE_KIND, /* "communicator" */
    MPITRACE_PVAR_BIND_REGION,      /* "solve/halo" */
    MPITRACE_PVAR_BIND_EVENT,       /* "page-faults" */
    MPITRACE_PVAR_BIND_LOSS_KIND    /* "call_sites" */
};

/* Its strings last until the process is closed. */
struct mpitrace_pvar_info {
    const char *name, *group, *description;
    const char *unreadable; /* the reason, or NULL if the variable can be read */
    int verbosity;          /* 1 to 9 */
    int var_class, type, bind;
    int readonly, continuous, atomic;
    int enum_items; /* 0 if it has no enumeration */
};

typedef struct mpitrace_pvar_process *mpitrace_pvar_process;
typedef struct mpitrace_pvar_session *mpitrace_pvar_session;
typedef int mpitrace_pvar_handle;

/* For start, stop and reset: each handle of the session that allows it. */
#define MPITRACE_PVAR_ALL_HANDLES (-1)

/* pid 0 is the caller. MPITRACE_SOCKET in the environment names a monitor's socket to use. */
int mpitrace_pvar_open(int pid, mpitrace_pvar_process *process);
/* Frees its sessions too, and sets *process to NULL. */
int mpitrace_pvar_close(mpitrace_pvar_process *process);
/* A sentence about the calling thread's last failure. */
const char *mpitrace_pvar_last_error(void);

/* The variables have the indexes 0 to num - 1. One whose source has gone away keeps its index. */
int mpitrace_pvar_get_num(mpitrace_pvar_process process, int *num);
int mpitrace_pvar_get_index(mpitrace_pvar_process process, const char *name, int *index);
int mpitrace_pvar_get_info(mpitrace_pvar_process process, int index,
                           struct mpitrace_pvar_info *info);
/* The value and name of an item, from 0 to enum_items - 1, of a variable's enumeration. */
int mpitrace_pvar_enum_get_item(mpitrace_pvar_process process, int index, int item, int *value,
                                const char **name);

/*
 * One number as it stands since tracing began, with no session. To query or read a region that was
 * never entered is MPITRACE_PVAR_ERR_INVALID_OBJECT.
 */
int mpitrace_pvar_query(mpitrace_pvar_process process, const char *name, const char *object,
                        double *value);

/* A session holds up to 1,024 handles. Nothing done in it changes another session or a report. */
int mpitrace_pvar_session_create(mpitrace_pvar_process process, mpitrace_pvar_session *session);
int mpitrace_pvar_session_free(mpitrace_pvar_session *session);
/*
 * count is how many elements the handle's value has. A handle starts stopped, unless its variable
 * is continuous. It can be bound to a region, and started, before the region is first entered.
 */
int mpitrace_pvar_handle_alloc(mpitrace_pvar_session session, int index, const char *object,
                               mpitrace_pvar_handle *handle, int *count);
int mpitrace_pvar_handle_free(mpitrace_pvar_session session, mpitrace_pvar_handle *handle);

/*
 * A counter, aggregate or timer counts from 0, and only while its handle runs. A watermark begins
 * at the current level, at its first start and at a reset. A stopped handle keeps its value, and
 * goes on from it when started again. A continuous variable cannot be started or stopped.
 */
int mpitrace_pvar_start(mpitrace_pvar_session session, mpitrace_pvar_handle handle);
int mpitrace_pvar_stop(mpitrace_pvar_session session, mpitrace_pvar_handle handle);
/* A read-only variable cannot be reset or written. */
int mpitrace_pvar_reset(mpitrace_pvar_session session, mpitrace_pvar_handle handle);
/* The buffer takes the handle's count of elements, of the variable's type. */
int mpitrace_pvar_read(mpitrace_pvar_session session, mpitrace_pvar_handle handle, void *buffer);
/* Reads and resets in one step, if the variable is atomic. */
int mpitrace_pvar_readreset(mpitrace_pvar_session session, mpitrace_pvar_handle handle,
                            void *buffer);
/* Sets the handle's own sum or watermark. Nothing is ever written into the process. */
int mpitrace_pvar_write(mpitrace_pvar_session session, mpitrace_pvar_handle handle,
                        const void *buffer);

#ifdef __cplusplus
}
#endif

#endif
