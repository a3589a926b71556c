/* Suggestions for mistyped names. */
#pragma once

/* The name, of those up to a NULL, that was most likely meant; NULL if none is close. */
const char *spelling__nearest(const char *typed, const char *const *names);
