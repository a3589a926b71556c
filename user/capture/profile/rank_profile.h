/* One rank's call tree, and the threads that it is drawn from. */
#pragma once

#include "capture/profile/rivals.h"
#include "capture/profile/stack_path.h"
#include "capture/profile/thread_clock.h"
#include "os/procfs.h"

/* A thread's root in the tree. It outlives the thread, and the last one serves all further ones. */
#define MAX_LANES 256

struct lane {
    pid_t tid;
    char name[16];
    /* By the kernel's accounts, with which the samples are then squared. */
    u64 watched_ns, running_ns, runnable_ns;
    u64 sampled_running_ns, polled_asleep_ns; /* in MPI too */
    u64 unsampled_ns;                         /* of the running time, for want of a clock */
    bool misses_kernel;                       /* its clock does */
};

struct profiled_thread {
    pid_t tid;
    u32 lane;
    u32 cpu;         /* at its last sample; none before that */
    GArray *path;    /* likewise; see stack_path.h */
    u64 walked_ns;   /* when that was found */
    GArray *outside; /* where it has mostly been of late, outside MPI; may be empty */
    u64 outside_ns, outside_lead_ns; /* when it was last there, and by how much it leads */
    GArray *in_kernel;               /* the last path that was there, asleep or not; may be empty */
    struct system_call kernel_call;  /* then */
    u64 in_kernel_ns;                /* when */
    bool is_asleep;                  /* in path, at the last poll */
    bool awaits_tracer;              /* in that sleep */
    struct schedstat seen;           /* then */
    u64 polled_ns, woke_ns;          /* the latter: when it was last found to have run */
    u64 unplaced_ns[2]; /* waits for a core, outside MPI and inside, until a sample says where */
    u64 sampled_ns;     /* of running, since the last poll */
    u64 unblamed_ns;    /* those since the last round of rivals */
    u64 put_off_ns, put_off_since_ns; /* in Python, until a look says where */
    bool awaits_look;                 /* its last sample was put off */
    struct thread_clock *clock;
    double credit_ns; /* for that */
};

struct rank_profile {
    struct tracee *tracee;
    struct attributor *attributor;
    struct call_tree tree;
    GArray *lanes;
    GHashTable *threads; /* by tid */
    struct rivals rivals;
    u64 samples, longest_period_ns;
    u64 began_ns, listed_ns, next_refresh_ns;
    bool has_run; /* since its threads were listed */
    bool is_stopped;
    const char *unavailable;
};

/* The body may remove the thread with g_hash_table_iter_remove(&thread_position). */
#define FOR_EACH_THREAD(thread, profile)                                                           \
    for (GHashTableIter thread##_position,                                                         \
         *thread##_once =                                                                          \
             (g_hash_table_iter_init(&thread##_position, (profile)->threads), &thread##_position); \
         thread##_once; thread##_once = NULL)                                                      \
        for (struct profiled_thread * (thread);                                                    \
             g_hash_table_iter_next(thread##_once, NULL, (gpointer *)&(thread));)

struct rank_profile *rank_profile__new(struct tracee *tracee);
void rank_profile__free(struct rank_profile *profile);
/* Adds it if it is new; NULL if there are too many. */
struct profiled_thread *rank_profile__thread(struct rank_profile *profile, pid_t tid);
/* How much of the stretch is in the rank's wall time; none while tracing is paused. */
u64 rank_profile__measured_ns(const struct rank_profile *profile, u64 from_ns, u64 to_ns);
bool rank_profile__measures(const struct rank_profile *profile, u64 time_ns);

/* Sets the thread's path. Fails if the thread is in the tracer's own code. */
bool rank_profile__walk(struct rank_profile *profile, struct profiled_thread *thread,
                        const struct thread_snapshot *snapshot, enum activity activity);
/* Adds time of the thread's where the path leads. */
void rank_profile__add(struct rank_profile *profile, struct profiled_thread *thread,
                       const GArray *path, u64 time_ns, u64 deviation_ns);
/* Notes that the thread's path is in the kernel, in this call. */
void rank_profile__note_kernel(struct profiled_thread *thread, struct system_call call);
/* Adds sleeps that are over before a poll can see them, where the thread was last in the kernel. */
void rank_profile__add_brief_sleeps(struct rank_profile *profile, struct profiled_thread *thread,
                                    u64 time_ns);
void rank_profile__take_sample(struct rank_profile *profile, const struct clock_sample *sample,
                               u64 period_ns);
/* After its samples have been taken: places the time of those that were put off, if it can. */
void rank_profile__look_at_python(struct rank_profile *profile, struct profiled_thread *thread);
/* Puts the thread's time for which no sample or look has come under its root. */
void rank_profile__flush_waits(struct rank_profile *profile, struct profiled_thread *thread);
