/*
 * Appends JSON to a string. Jansson reads our JSON but cannot write it: its integers stop at 2^63.
 *
 * The key is a literal that needs no escapes, or NULL in an array and after emit__key.
 * Commas come by themselves.
 */
#pragma once

#include <glib.h>

#include "bpf/types.h"

/* The bracket is '{' or '[' to open, and '}' or ']' to close. */
void emit__open(GString *json, const char *key, char bracket);
void emit__close(GString *json, char bracket);
/* A key that may hold any bytes. */
void emit__key(GString *json, const char *text);

void emit__null(GString *json, const char *key);
void emit__bool(GString *json, const char *key, bool value);
void emit__u64(GString *json, const char *key, u64 value);
void emit__u64_or_null(GString *json, const char *key, u64 value, bool known);
void emit__s32(GString *json, const char *key, s32 value);
/* A value that is not finite becomes null. */
void emit__double(GString *json, const char *key, double value);
/* NULL becomes null, invalid UTF-8 becomes U+FFFD, and control characters are escaped. */
void emit__string(GString *json, const char *key, const char *text);
