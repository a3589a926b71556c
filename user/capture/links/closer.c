#include "capture/links/closer.h"

#include <fcntl.h>
#include <glib.h>
#include <sched.h>
#include <unistd.h>

#include "os/detached.h"

#define MAX_CLOSING_THREADS 256
/* A launcher outlives its ranks by less than this, and the tracer ends with it. */
#define PARKING_MS 500

static gint unclosed;
static GArray *parked; /* int; may be NULL */
static guint parking_timer;
static bool is_parking;

/*
 * Placing or removing a probe takes the memory lock of each process on the file. A busy process
 * takes it again and again, and the kernel lets that starve a writer for 4 ms, for each probe,
 * unless the writer is a real-time thread. Where that is not allowed, attaching is merely slower.
 */
void closer__outrank_ranks(bool outrank)
{
    sched_setscheduler(0, outrank ? SCHED_FIFO : SCHED_OTHER, &(struct sched_param){outrank});
}

static gpointer close_link(gpointer link)
{
    closer__outrank_ranks(true);
    close(GPOINTER_TO_INT(link));
    closer__outrank_ranks(false);
    g_atomic_int_add(&unclosed, -1);
    return NULL;
}

static gboolean close_parked(gpointer unused G_GNUC_UNUSED)
{
    parking_timer = 0;
    for (guint i = 0; parked && i < parked->len; i++)
        closer__close(g_array_index(parked, int, i));
    g_clear_pointer(&parked, g_array_unref);
    return G_SOURCE_REMOVE;
}

void closer__park(bool parks)
{
    is_parking = parks;
}

void closer__close(int link)
{
    if (is_parking) {
        parked = parked ?: g_array_new(FALSE, FALSE, sizeof(int));
        g_array_append_val(parked, link);
        parking_timer = parking_timer ?: g_timeout_add(PARKING_MS, close_parked, NULL);
        return;
    }

    GThread *closer = g_atomic_int_add(&unclosed, 1) < MAX_CLOSING_THREADS
                          ? g_thread_try_new("closer", close_link, GINT_TO_POINTER(link), NULL)
                          : NULL;

    if (closer)
        g_thread_unref(closer);
    else
        close_link(GINT_TO_POINTER(link));
}

static void await_closers(void)
{
    while (g_atomic_int_get(&unclosed) > 0)
        g_usleep(500);
}

/* Only the last to close a link has to wait, so a helper is that. */
void closer__finish(void)
{
    int count = parked ? (int)parked->len : 0, done[2] = {-1, -1};

    g_clear_handle_id(&parking_timer, g_source_remove);
    if (count && !pipe2(done, O_CLOEXEC)) {
        g_array_append_val(parked, done[0]);
        if (detached__fork_helper("link-closer", (int *)parked->data, count + 1)) {
            unclosed = 0;
            for (int link = 0; link < count && !read(count, &(char){0}, 1); link++)
                closer__close(link);
            await_closers();
            _exit(0);
        }
    }
    close_parked(NULL);
    await_closers();
    if (done[1] >= 0)
        close(done[1]);
}
