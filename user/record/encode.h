/* Turns a record into its lines of JSON. */
#pragma once

#include "record/record.h"

struct encoder;

struct encoder *encoder__new(void);
void encoder__free(struct encoder *encoder);
/* Appends the rank's line, and gives each stack that is new the next number. */
void encoder__write_rank(struct encoder *encoder, const struct rank *rank, GString *line);
/* Appends the header line, with the stacks of the ranks written so far. */
void encoder__write_header(struct encoder *encoder, const struct record *record, GString *line);
