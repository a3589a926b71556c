/*
 * What crosses the local socket: a 32-bit length, then fields, each a 32-bit length, its bytes and
 * a NUL. A request starts with its kind. A reply starts with a status, and if that is not 0 goes on
 * with a sentence. The C library is built from this file too, so it uses only libc.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_REQUEST_BYTES (64 << 10)
#define MAX_REPLY_BYTES (64 << 20)

/* The status of a refusal that has no code of its own. */
#define STATUS_REFUSED (-1)

/* Starts as all zeros. Errors stick in broken, so one check can follow many calls. */
struct message {
    char *bytes; /* the fields, without the length before them */
    size_t length, capacity;
    size_t cursor;
    bool broken; /* too long, out of memory, or read past its end or as the wrong type */
};

void message__clear(struct message *message);
/* Adds room at the end, and returns it or NULL. */
char *message__extend(struct message *message, size_t bytes);

void message__add_bytes(struct message *message, const void *bytes, size_t length);
/* NULL is sent as "". */
void message__add_text(struct message *message, const char *text);
void message__add_number(struct message *message, uint64_t number);

/* These take the next field. If there is none, they give "" or 0. */
const void *message__bytes(struct message *message, size_t *length);
const char *message__text(struct message *message);
uint64_t message__number(struct message *message);
bool message__has_more(const struct message *message);

/* A message that is cleared when it goes out of scope. */
#define SCOPED_MESSAGE(name) __attribute__((cleanup(message__clear))) struct message name = {0}
