#include "parser/reply.h"

u32 reply__add_text(struct reply *reply, const char *text)
{
    u32 position = reply->texts->len;

    if (!text)
        return NO_TEXT;
    if (position > MAX_ANSWER_BYTES - MAX_NAME_BYTES_IN_FILE - 1) {
        reply->is_partial = true;
        return NO_TEXT;
    }
    g_byte_array_append(reply->texts, (const u8 *)text, strnlen(text, MAX_NAME_BYTES_IN_FILE));
    g_byte_array_append(reply->texts, (const u8 *)"", 1);
    return position;
}
