/* Plain sentences for the kinds of finding and loss. */
#pragma once

#include <glib.h>

/* NULL for a kind that only a newer mpitrace knows. */
const char *finding_text__finding(const char *kind);
const char *finding_text__loss(const char *kind);

/* These append the name of every kind. */
void finding_text__add_finding_kinds(GPtrArray *kinds);
void finding_text__add_loss_kinds(GPtrArray *kinds);
