/* A parser has read a hostile file, so what it says is checked before any of it is used. */
#pragma once

#include "parser/questions.h"

/* segments are the file's, from the answer to ASK_HEADER. */
bool answer__is_sound(const struct answer *answer, const struct question *question,
                      const struct segments *segments);

/* In a sound answer; NULL for NO_TEXT. */
static inline const char *answer__text(const struct answer *answer, u32 text)
{
    return text == NO_TEXT ? NULL : answer->texts + text;
}

#define ANSWER_COUNT(answer, type) ((answer)->item_bytes / sizeof(type))
