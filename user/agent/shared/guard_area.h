/* The part of a rank's segment that serves --check-buffers. */
#pragma once

#include "agent/shared/instruction.h"
#include "bpf/shared/unwind_rule.h"

#define CHECKER_RESULT_BYTES (1088 * 1024)
#define GUARD_STACK_DEPTH 128
#define GUARD_TEXT_BYTES 8192

/* Why some accesses were not watched. The first that applies is reported. */
enum guard_limit {
    LIMIT_FORBIDDEN,
    LIMIT_DEBUGGED,
    LIMIT_UNSUPPORTED,
    LIMIT_NO_MEMORY,
    LIMIT_FORKED,
    LIMIT_PROCESS_FEATURE,
    LIMIT_NO_ANSWER,
    LIMIT_DEVICE_WITHOUT_KEYS,
    LIMIT_PEERS_WITHOUT_KEYS,
    LIMIT_EARLIER_THREADS,
    LIMIT_MANY_THREADS,
    LIMIT_ALLOCATOR,
    LIMIT_THREADS_WITHOUT_KEYS,
    LIMIT_SPECIAL_MEMORY,
    LIMIT_MANY_RANGES,
    LIMIT_REMAPPED,
    LIMIT_INSTRUCTION,
    LIMIT_COUNT
};

enum guard_question {
    GUARD_ASK_INSTRUCTIONS, /* of so many bytes of code */
    GUARD_ASK_FACTS,        /* of the address; bytes is 0, or the length of a load there */
    GUARD_ASK_STACK,        /* the text of value return addresses, in so many bytes: its lines */
    GUARD_ASK_PEERS,        /* whether every rank on the node can reach closed pages */
};

struct code_facts {
    struct unwind_rule rule;
    u64 place;
    u8 has_rule;
    u8 owner;                          /* an enum code_owner */
    u8 is_in_interpreter, runs_script; /* of Python; the second is its evaluation loop */
    u8 scans; /* the load is one of a string function, and may go past the string's end */
    u8 is_at_argument, uses_every_lane; /* of the load */
};

struct guard_area {
    u8 is_forbidden; /* by the tracer */
    u8 is_checking, dispatches_calls;
    u32 limits; /* a bit for each */
    u32 asked, answered;
    u32 question, bytes;
    u64 address, value;
    u8 code[CHUNK_READ_BYTES];
    struct copied_instruction instructions[CODE_CHUNK_BYTES];
    struct code_facts facts;
    u64 return_addresses[GUARD_STACK_DEPTH];
    char text[GUARD_TEXT_BYTES];
    u64 results[CHECKER_RESULT_BYTES / sizeof(u64)]; /* a struct checker_results */
};
