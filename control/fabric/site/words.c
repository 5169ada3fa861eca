/* The lines and words of a site's files. */
#include <ctype.h>
#include <stdarg.h>
#include <stdlib.h>

#include "control/config/ini.h"
#include "control/fabric/site/reading.h"

#define MAX_HEX_DIGITS 16
#define MAX_DECIMAL_DIGITS 18

bool read_site_file(const char *path, void *context,
                    bool (*take)(void *context, char *text, uint32_t line, struct error *error),
                    struct error *error)
{
    const struct ini_handler handler = {.context = context, .line = take, .is_verbatim = true};
    size_t length;
    char *text = ini_read_file(path, &length, error);
    bool ok = text && ini_scan(text, length, path, &handler, error);

    free(text);
    return ok;
}

void site_warn(const struct warning_sink *warnings, const char *format, ...)
{
    char message[ERROR_MESSAGE_BYTES];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    if (warnings)
        warnings->warn(warnings->context, message);
}

bool blame_mention(struct mention mention, struct error *error)
{
    error_prepend(error, "%s:%u: ", mention.path, mention.line);
    return false;
}

static const char *after_blanks(const char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

bool take_text(const char **at, const char *text)
{
    const char *next = after_blanks(*at);

    for (; *text; text++) {
        if (*text == ' ' && is_blank(*next))
            next = after_blanks(next);
        else if (tolower((unsigned char)*next++) != tolower((unsigned char)*text))
            return false;
    }
    *at = next;
    return true;
}

static bool take_digits(const char **at, const char *start, unsigned base, unsigned most,
                        uint64_t *value)
{
    const char *next = start;
    uint64_t sum = 0;

    for (; base == 10 ? is_digit(*next) : isxdigit((unsigned char)*next); next++)
        sum = sum * base + (unsigned)(is_digit(*next) ? *next - '0' : (*next | ' ') - 'a' + 10);
    if (next == start || next - start > most)
        return false;
    *at = next;
    *value = sum;
    return true;
}

bool take_decimal(const char **at, uint64_t *value)
{
    return take_digits(at, after_blanks(*at), 10, MAX_DECIMAL_DIGITS, value);
}

bool take_hexadecimal(const char **at, uint64_t *value)
{
    const char *start = after_blanks(*at);

    take_text(&start, "0x");
    return take_digits(at, start, 16, MAX_HEX_DIGITS, value);
}

void copy_site_text(char text[SITE_TEXT_BYTES], const char *start, const char *end)
{
    size_t length = end > start ? (size_t)(end - start) : 0;

    if (length >= SITE_TEXT_BYTES)
        for (length = SITE_TEXT_BYTES - 1; length && (start[length] & 0xc0) == 0x80;)
            length--; /* to the start of a character */
    memcpy(text, start, length);
    text[length] = '\0';
}

bool is_tool_message(const char *line)
{
    return take_text(&line, "ibwarn:") || take_text(&line, "ibdebug:") ||
           take_text(&line, "*** WARNING") || strstr(line, "; umad (");
}
