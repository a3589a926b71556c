/* Hands each question to the code that answers it. */
#pragma once

#include "parser/image.h"
#include "parser/questions.h"

/* name is the question's, or "". The caller frees the answer's items and texts. */
struct answer dispatch__answer(struct image *image, const struct question *question,
                               const char *name);
