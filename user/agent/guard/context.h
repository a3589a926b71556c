/* The state of an interrupted thread, in the frame that the kernel makes for a signal's handler. */
#pragma once

#include <ucontext.h>

#include "agent/guard/client.h"
#include "agent/guard/kernel.h"

#define CALL_INSTRUCTION_BYTES 2 /* of a system call */
#define RED_ZONE_BYTES 128
#define VECTOR_BYTES 64

/* The C library's ucontext_t goes on beyond the kernel's. */
struct context {
    u64 flags, link;
    stack_t stack;
    u64 registers[NGREG];
    u8 *extended; /* as xsave leaves it */
    u64 reserved[8];
    u64 mask;
};

struct signal_frame {
    u64 return_address;
    struct context context;
    siginfo_t info;
};

void context__start(void);
/* By the number that encodes it. */
u64 *context__register(struct context *context, u8 number);
void context__vector(const struct context *context, u8 number, u8 value[VECTOR_BYTES]);
u64 context__bit_mask(const struct context *context, u8 number);
/* For the system call just before, still without its bytes. */
struct touch context__touch_by_kernel(const struct context *context);
/* Those of the bits take the value. */
void context__set_key_rights(struct context *context, u32 bits, u32 value);

/* Where a copy goes, on a stack with this top. */
struct signal_frame *context__place_frame(const struct context *context, u64 top);
struct signal_frame *context__copy_frame(const struct context *context, const siginfo_t *info,
                                         u64 top);
/* Takes the registers of a frame of the program's. False if it cannot be read. */
bool context__restore(struct context *context, const struct context *saved);
/* As a handler is to find them. */
void context__reset_extended(struct context *context);
