/* Integer names and limits for code that compiles both as BPF and as plain C. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

typedef __u8 u8;
typedef __u16 u16;
typedef __u32 u32;
typedef __u64 u64;
typedef __s16 s16;
typedef __s32 s32;
typedef __s64 s64;

/* Bucket 0 holds 0, bucket N holds [2^(N-1), 2^N), and the last holds all that is larger. */
#define HISTOGRAM_BUCKETS 44

#define MAX_STACK_DEPTH 64
