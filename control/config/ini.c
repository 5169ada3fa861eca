#include "control/config/ini.h"

#include <stdlib.h>
#include <string.h>

#include "control/config/text.h"

/* What a word processor or a web page makes of quotes and -. All take three bytes. */
#define EN_DASH "\u2013"
#define TYPOGRAPHIC_BYTES 3

static const struct curly_quotes {
    const char *opening;
    const char *closing;
    char straight;
} curly_quotes[] = {
    {"\u201c", "\u201d", '"'}, {"\u201e", "\u201c", '"'}, {"\u2018", "\u2019", '\''}};

static const struct curly_quotes *find_curly_quotes(const char *value)
{
    for (size_t index = 0; index < COUNT_OF(curly_quotes); index++)
        if (strncmp(value, curly_quotes[index].opening, TYPOGRAPHIC_BYTES) == 0)
            return &curly_quotes[index];
    return NULL;
}

/* The bytes of a space that is not a keyboard's, or 0. Typesetting puts a thin one before a unit.
 */
static size_t odd_space_bytes(const char *at)
{
    static const char *const spaces[] = {NO_BREAK_SPACE, "\u2009", "\u202f", "\u3000"};

    for (size_t index = 0; *at & 0x80 && index < COUNT_OF(spaces); index++)
        if (strncmp(at, spaces[index], strlen(spaces[index])) == 0)
            return strlen(spaces[index]);
    return 0;
}

static bool starts_comment(const char *line, const char *at)
{
    return (*at == ';' || *at == '#') && (at == line || is_blank(at[-1]));
}

static char *find_value(char *line)
{
    char *separator = strpbrk(line, "=:");

    return separator ? separator + 1 + strspn(separator + 1, BLANKS) : NULL;
}

/* A quote counts only at the start of a value, so that an apostrophe elsewhere is just that. */
static void cut_comment(char *line)
{
    char *value = find_value(line);

    for (char *at = line; *at; at++) {
        if (at == value && is_quote(*at) && strchr(at + 1, *at)) {
            at = strchr(at + 1, *at);
        } else if (starts_comment(line, at) ||
                   (line[0] == '[' && at > line && at[-1] == ']' && (*at == ';' || *at == '#'))) {
            *at = '\0';
            return;
        }
    }
}

const char *ini_quote_for(const char *value)
{
    bool is_plain = !is_quote(value[0]) && !find_curly_quotes(value);

    for (const char *at = value; *at; at++)
        is_plain = is_plain && !starts_comment(value, at) && !odd_space_bytes(at);
    if (is_plain)
        return "";
    return !strchr(value, '"') ? "\"" : !strchr(value, '\'') ? "'" : NULL;
}

static bool scan_header(char *line, uint32_t number, const struct ini_handler *handler,
                        struct error *error)
{
    char *closing = strchr(line, ']');

    if (!closing)
        return REFUSE(error, "%s: the closing ] is missing", EXCERPT(line));
    if (closing[1])
        return REFUSE(error, "%s: only a comment may follow the ]; keys go on lines of their own",
                      EXCERPT(line));
    *closing = '\0';
    return handler->header(handler->context, text_trim(line + 1), number, error);
}

static bool scan_key(char *line, uint32_t number, const struct ini_handler *handler,
                     struct error *error)
{
    char *separator = line + strspn(line, LETTERS DIGITS "_-");

    separator += strspn(separator, BLANKS);
    if (*separator != ':' || !is_blank(separator[1]))
        separator = strchr(line, '=');
    if (!separator || separator == line)
        return REFUSE(error, "%s: expected key = value, [section] or a comment after ; or #",
                      EXCERPT(line));

    char *value = text_trim(separator + 1);

    if (is_quote(value[0]) && !strchr(value + 1, value[0]))
        return REFUSE(error, "%s: the closing %c is missing", EXCERPT(line), value[0]);
    *separator = '\0';
    return handler->key(handler->context, text_trim(line), text_unquote(value), number, error);
}

/* Text pasted from a web page has them. Only those in quotes can be meant. */
static void replace_odd_spaces(char *line)
{
    const char *opening = strpbrk(line, "\"'");
    const char *closing = opening ? strchr(opening + 1, *opening) : NULL;

    for (char *at = line; *at; at++)
        if (*at & 0x80 && (!closing || at < opening || at > closing))
            memset(at, ' ', odd_space_bytes(at));
}

/* Only a pair that starts a value. */
static void straighten_quotes(char *line)
{
    char *value = find_value(line);
    const struct curly_quotes *quotes = value ? find_curly_quotes(value) : NULL;
    char *closing = quotes ? strstr(value, quotes->closing) : NULL;

    if (!closing)
        return;
    memset(value, ' ', TYPOGRAPHIC_BYTES);
    memset(closing, ' ', TYPOGRAPHIC_BYTES);
    value[TYPOGRAPHIC_BYTES - 1] = closing[0] = quotes->straight;
}

/* Files that were joined have byte order marks in the middle too. */
static char *tidy_line(char *line, bool is_verbatim)
{
    replace_odd_spaces(line);
    while (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    line += strspn(line, BLANKS);
    if (!is_verbatim) {
        straighten_quotes(line);
        cut_comment(line);
    }
    return text_trim(line);
}

static bool scan_line(const char *start, size_t length, char *buffer, uint32_t number,
                      const struct ini_handler *handler, struct error *error)
{
    if (memchr(start, '\0', length))
        return REFUSE(error, "this is not a text file: it holds a zero byte");
    if (length > INI_MAX_LINE_BYTES)
        return REFUSE(error, "a line may be at most %d bytes long", INI_MAX_LINE_BYTES);
    memcpy(buffer, start, length);
    buffer[length] = '\0';

    char *line = tidy_line(buffer, handler->is_verbatim);

    if (!line[0])
        return true;
    if (!text_check_printable(line, error)) {
        if (!handler->is_verbatim)
            return false;
        for (char *at = line; *at; at++)
            if (*at != '\t' && (*at < ' ' || *at > '~'))
                *at = '?';
    }
    if (handler->line)
        return handler->line(handler->context, line, number, error);

    bool has_en_dash = strstr(line, EN_DASH);

    if ((line[0] == '[' ? scan_header : scan_key)(line, number, handler, error))
        return true;
    if (has_en_dash)
        error_append(error, "; note that " EN_DASH " is not the - of a keyboard");
    return false;
}

static bool scan_utf8(const char *text, size_t length, const char *name,
                      const struct ini_handler *handler, struct error *error)
{
    char *buffer = malloc(INI_MAX_LINE_BYTES + 1);
    bool ok = buffer || FAIL_NO_MEMORY(error);
    uint32_t number = 0;

    for (size_t start = 0, end = 0; ok && start < length; start = end + 1) {
        for (end = start; end < length && text[end] != '\n' && text[end] != '\r';)
            end++;
        ok = scan_line(text + start, end - start, buffer, ++number, handler, error);
        if (!ok)
            error_prepend(error, "%s:%u: ", name, number);
        end += end + 1 < length && text[end] == '\r' && text[end + 1] == '\n';
    }
    free(buffer);
    return ok;
}

char *ini_read_file(const char *path, size_t *length, struct error *error)
{
    return text_read_file(path, INI_MAX_FILE_BYTES, INI_MAX_LINE_BYTES, length, error);
}

bool ini_scan(const char *text, size_t length, const char *name, const struct ini_handler *handler,
              struct error *error)
{
    struct text utf8;

    if (!text_check_size(name, length, INI_MAX_FILE_BYTES, error))
        return false;
    if (!text_is_utf16(text, length))
        return scan_utf8(text, length, name, handler, error);
    if (!text_decode(text, length, name, &utf8, error))
        return false;

    bool ok = scan_utf8(utf8.bytes, utf8.length, name, handler, error);

    free(utf8.bytes);
    return ok;
}
