/* An answer in the making. */
#pragma once

#include "parser/image.h"
#include "parser/questions.h"

struct reply {
    GByteArray *items, *texts;
    bool is_partial;
};

#define REPLY_ADD(reply, item) g_byte_array_append((reply)->items, (u8 *)&(item), sizeof(item))

/* Returns what stands for the text in an item; NO_TEXT for NULL. A long text is cut. */
u32 reply__add_text(struct reply *reply, const char *text);
