/* Questions and answers on a stream socket. Each function returns 0 or a negative errno. */
#pragma once

#include "parser/questions.h"

/* The file in question and dwz's; -1 for none. */
struct question_files {
    int fds[2];
};

/* The tracer's side never blocks past a deadline, and takes no descriptors. */
int channel__ask(int socket_fd, const struct question *question, const char *name,
                 struct question_files files);
/* -ETIMEDOUT, -EPIPE if the parser has gone, or -EMSGSIZE. */
int channel__await_answer(int socket_fd, u64 deadline_ns, struct answer *answer);

int channel__await_question(int socket_fd, struct question *question,
                            char name[MAX_NAME_BYTES_IN_FILE + 1], struct question_files *files);
int channel__answer(int socket_fd, const struct answer *answer);

void answer__clear(struct answer *answer);
