/* Plain sentences for the kinds of finding and loss. */
#pragma once

#include <glib.h>

/* NULL for a kind that only a newer mpitrace knows. */
const char *wording__finding(const char *kind);
const char *wording__loss(const char *kind);

/* These append the name of every kind. */
void wording__add_finding_kinds(GPtrArray *kinds);
void wording__add_loss_kinds(GPtrArray *kinds);
