/* What the tracer needs of the process that it runs in. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Names the capabilities that are missing, if any are. */
bool privilege__check(GError **error);

/* Takes all the descriptors and memory that the hard limits allow, and fails if those are few. */
bool privilege__raise_limits(GError **error);
/* Drops CAP_SYS_ADMIN for good, if tracing works here without it. Before any thread is started. */
void privilege__give_up_admin(void);
