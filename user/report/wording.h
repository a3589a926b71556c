/* Plain sentences for the kinds of finding and loss. */
#pragma once

/* NULL for a kind that only a newer mpitrace knows. */
const char *wording__finding(const char *kind);
const char *wording__loss(const char *kind);
