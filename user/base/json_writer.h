/*
 * Appends JSON to a string. Jansson reads our JSON but cannot write it: its integers stop at 2^63.
 *
 * The key is a literal that needs no escapes, or NULL in an array and after json__key.
 * Commas come by themselves.
 */
#pragma once

#include <glib.h>

#include "bpf/shared/types.h"

/* The bracket is '{' or '[' to open, and '}' or ']' to close. */
void json__open(GString *json, const char *key, char bracket);
void json__close(GString *json, char bracket);
/* Opens an object if it is known, and says so; else writes null. */
bool json__open_or_null(GString *json, const char *key, bool known);
/* A key that may hold any bytes, alone or with the object that it opens. */
void json__key(GString *json, const char *text);
void json__open_named(GString *json, const char *name);

void json__null(GString *json, const char *key);
void json__bool(GString *json, const char *key, bool value);
void json__u64(GString *json, const char *key, u64 value);
void json__u64_or_null(GString *json, const char *key, u64 value, bool known);
void json__s32(GString *json, const char *key, s32 value);
/* A value that is not finite becomes null. */
void json__double(GString *json, const char *key, double value);
/* NULL becomes null, invalid UTF-8 becomes U+FFFD, and control characters are escaped. */
void json__string(GString *json, const char *key, const char *text);
/* An array of such strings. */
void json__strings(GString *json, const char *key, const GPtrArray *texts);
