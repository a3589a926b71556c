/*
 * The processes that read files for the tracer. Files share one only if the same people can write
 * to them, so a file that takes over its parser can lie only about files that its writer controls.
 */
#pragma once

#include <sys/stat.h>

#include "parser/channel.h"

/* Failing in one leaves the other to be asked about. */
enum topic {
    TOPIC_CODE,
    TOPIC_LINES,
    TOPICS
};

static inline enum topic question__topic(u64 kind)
{
    return kind == ASK_LINES || kind == ASK_CHECKSUM ? TOPIC_LINES : TOPIC_CODE;
}

/* For a tracer of many jobs, which cannot wait long for one job's source lines. */
void parsers__be_impatient(void);
/* For how long a held thread waits, if that is not the usual 5 s. */
void parsers__fit_patience(u64 hold_limit_ns);

bool parsers__is_shared(const struct stat *file, const struct stat *other);

/*
 * The answer is yet to be checked. Returns 0, or: -EAGAIN if no parser can be started, -EDQUOT if
 * the parser has used up its time on other files, or an error of channel__await_answer.
 */
int parsers__ask(const struct stat *file, const struct question *question, const char *name,
                 struct question_files files, struct answer *answer);
/* Frees what the file's parser holds for it. */
void parsers__forget(const struct stat *file, u64 file_number);
/* Ends the file's parser, which has given a false answer. */
void parsers__dismiss(const struct stat *file);
