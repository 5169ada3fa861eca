#include "control/config/text.h"

#include <stdint.h>
#include <string.h>

char *text_trim(char *text)
{
    size_t length = strlen(text);

    while (length && is_blank(text[length - 1]))
        text[--length] = '\0';
    return text + strspn(text, BLANKS);
}

char *text_unquote(char *text)
{
    text = text_trim(text);

    char *closing = is_quote(text[0]) ? strchr(text + 1, text[0]) : NULL;

    if (!closing || closing[1])
        return text;
    *closing = '\0';
    return text_trim(text + 1);
}

static bool continues_character(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}

/* Returns how many bytes the character takes, or 0 if they are not UTF-8. */
static size_t decode_character(const char *text, uint32_t *code)
{
    static const uint32_t smallest_code[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t first = (uint8_t)text[0];
    size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;

    *code = first;
    if (first < 0x80)
        return 1;
    if (first < 0xc0 || first >= 0xf8)
        return 0;
    *code &= 0x7fU >> length;
    for (size_t index = 1; index < length; index++) {
        if (!continues_character(text[index]))
            return 0;
        *code = *code << 6 | ((uint8_t)text[index] & 0x3f);
    }
    if (*code < smallest_code[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
        return 0;
    return length;
}

bool text_check_printable(const char *text, struct error *error)
{
    while (*text) {
        uint32_t code;
        size_t length = decode_character(text, &code);

        if (!length)
            return REFUSE(error, "byte 0x%02x is not UTF-8: save the text as UTF-8",
                          (uint8_t)*text);
        if ((code < ' ' && code != '\t') || (code >= 0x7f && code < 0xa0))
            return REFUSE(error, "control character 0x%02x is not allowed", code);
        if ((code >= 0x200b && code <= 0x200f) || code == 0xfeff)
            return REFUSE(error, "invisible character U+%04X is not allowed", code);
        text += length;
    }
    return true;
}

const char *text_excerpt(const char *text, char excerpt[EXCERPT_BYTES])
{
    static const char ellipsis[] = "...";
    size_t length = EXCERPT_BYTES - sizeof(ellipsis);

    if (strnlen(text, EXCERPT_BYTES) < EXCERPT_BYTES)
        return text;
    while (length && continues_character(text[length]))
        length--;
    memcpy(excerpt, text, length);
    memcpy(excerpt + length, ellipsis, sizeof(ellipsis));
    return excerpt;
}

bool list_take(const char **rest, char item[LIST_ITEM_BYTES], struct error *error)
{
    const char *start = *rest + strspn(*rest, BLANKS);
    const char *end = strchrnul(start, ',');

    *rest = *end ? end + 1 : NULL;
    while (end > start && is_blank(end[-1]))
        end--;
    if (end == start)
        return REFUSE(error, "the list has a stray comma");
    if (end - start >= LIST_ITEM_BYTES)
        return REFUSE(error, "an item of the list is longer than %d bytes", LIST_ITEM_BYTES - 1);
    memcpy(item, start, (size_t)(end - start));
    item[end - start] = '\0';

    const char *bare = text_unquote(item);

    memmove(item, bare, strlen(bare) + 1);
    return item[0] || REFUSE(error, "an item of the list is empty");
}

const char *list_separator(size_t index, size_t count)
{
    return index == 0 ? "" : index + 1 == count ? " or " : ", ";
}
