/* Writes RFC 4180, cell by cell. An unknown value is an empty cell. */
#pragma once

#include <stdio.h>

#include "record/record.h"

struct csv {
    FILE *stream;
    bool in_row;
};

/* Always quoted, and never a formula. */
void csv__text(struct csv *csv, const char *text);
void csv__u64(struct csv *csv, u64 value);
void csv__u64_or_empty(struct csv *csv, u64 value, bool known);
void csv__double(struct csv *csv, double value);
void csv__bool(struct csv *csv, bool value);
void csv__rank(struct csv *csv, s32 rank);

#define CSV_PLACE "file,line,function,module,offset,callers"
void csv__place(struct csv *csv, const struct stack *stack);

#define CSV_FIGURES                                                                                \
    "count,count_is_lower_bound,time_ns,estimated,time_error_ns,min_ns,max_ns,untimed,"            \
    "bytes_sent,bytes_received,bytes_sent_seen,bytes_received_seen,time_is_lower_bound,"           \
    "sent_is_lower_bound,received_is_lower_bound"
void csv__figures(struct csv *csv, const struct figures *figures);

void csv__end_row(struct csv *csv);
