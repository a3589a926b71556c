#include "socket/message.h"

#include <stdlib.h>
#include <string.h>

void message__clear(struct message *message)
{
    free(message->bytes);
    *message = (struct message){0};
}

char *message__extend(struct message *message, size_t bytes)
{
    message->broken |= bytes > MAX_REPLY_BYTES - message->length;
    if (message->broken)
        return NULL;
    if (!message->bytes || message->length + bytes > message->capacity) {
        size_t capacity = message->length * 2 + bytes + 64;
        char *grown = realloc(message->bytes, capacity);

        message->broken = !grown;
        if (!grown)
            return NULL;
        message->bytes = grown;
        message->capacity = capacity;
    }
    message->length += bytes;
    return message->bytes + message->length - bytes;
}

void message__add_bytes(struct message *message, const void *bytes, size_t length)
{
    uint32_t prefix = length;
    char *field = message__extend(message, sizeof(prefix) + length + 1);

    if (!field)
        return;
    memcpy(field, &prefix, sizeof(prefix));
    if (length)
        memcpy(field + sizeof(prefix), bytes, length);
    field[sizeof(prefix) + length] = '\0';
}

void message__add_text(struct message *message, const char *text)
{
    message__add_bytes(message, text, text ? strlen(text) : 0);
}

void message__add_number(struct message *message, uint64_t number)
{
    message__add_bytes(message, &number, sizeof(number));
}

const void *message__bytes(struct message *message, size_t *length)
{
    size_t left = message->length - message->cursor;
    uint32_t prefix;

    *length = 0;
    if (!message->broken && left > sizeof(prefix)) {
        const char *field = message->bytes + message->cursor + sizeof(prefix);

        memcpy(&prefix, field - sizeof(prefix), sizeof(prefix));
        if (prefix < left - sizeof(prefix) && !field[prefix]) {
            message->cursor += sizeof(prefix) + prefix + 1;
            *length = prefix;
            return field;
        }
    }
    message->broken = true;
    return "";
}

const char *message__text(struct message *message)
{
    size_t length;
    const char *text = message__bytes(message, &length);

    message->broken |= strlen(text) != length;
    return text;
}

uint64_t message__number(struct message *message)
{
    size_t length;
    const void *bytes = message__bytes(message, &length);
    uint64_t number = 0;

    if (length == sizeof(number))
        memcpy(&number, bytes, sizeof(number));
    else
        message->broken = true;
    return number;
}

bool message__has_more(const struct message *message)
{
    return !message->broken && message->cursor < message->length;
}
