#include "control/config/pointing.h"

#include <string.h>

#define CONTEXT_BYTES 120

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

size_t text_characters(const char *text, size_t bytes)
{
    size_t count = 0;

    for (size_t at = 0; at < bytes; at++)
        count += !continues_character(text[at]);
    return count;
}

void error_point_at(struct error *error, const char *text, size_t at)
{
    size_t start = at > CONTEXT_BYTES ? at - CONTEXT_BYTES : 0;
    size_t end = at + strnlen(text + at, CONTEXT_BYTES);

    while (start < at && continues_character(text[start]))
        start++;
    while (end > at && continues_character(text[end]))
        end--;
    error_append(error, "\n    ");
    for (size_t index = start; index < end; index++)
        error_append(error, "%c", (unsigned char)text[index] < ' ' ? ' ' : text[index]);
    error_append(error, "\n    %*s^", (int)text_characters(text + start, at - start), "");
}
