#include "control/import/importer.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "control/config/ini.h"
#include "control/config/labels.h"
#include "control/config/text.h"

#define FORMAT_INTO(text, format)                      \
    do {                                               \
        va_list arguments;                             \
        va_start(arguments, format);                   \
        if (vasprintf(&(text), format, arguments) < 0) \
            (text) = NULL;                             \
        va_end(arguments);                             \
    } while (0)

bool import_locate(struct import *import, struct import_place place)
{
    if (place.file && place.line)
        error_prepend(import->error, "%s:%u: ", place.file, place.line);
    else if (place.file)
        error_prepend(import->error, "%s: ", place.file);
    return false;
}

bool import_refuse(struct import *import, struct import_place place, const char *format, ...)
{
    char *message;

    FORMAT_INTO(message, format);
    if (!message)
        return FAIL_NO_MEMORY(import->error);
    import_make_printable(message);
    error_format(import->error, STATUS_BAD_INPUT, "%s", message);
    free(message);
    return import_locate(import, place);
}

bool import_note(struct import *import, enum import_verdict verdict, struct import_place place,
                 const char *item, const char *format, ...)
{
    char *detail;

    FORMAT_INTO(detail, format);

    bool ok = detail
                  ? import_report_add(import->report, verdict, place, item, detail, import->error)
                  : FAIL_NO_MEMORY(import->error);

    free(detail);
    return ok;
}

PRINTF_AT(3)
static bool write_line(struct import *import, struct import_place place, const char *format, ...)
{
    va_list arguments;

    if (!GROW(import->places, import->line_count, import->line_capacity, import->error))
        return false;
    import->places[import->line_count++] = place;
    va_start(arguments, format);

    int written = vfprintf(import->out, format, arguments);

    va_end(arguments);
    return (written >= 0 && fputc('\n', import->out) != EOF) || FAIL_NO_MEMORY(import->error);
}

static bool write_section(struct import *import, struct import_place place, const char *words)
{
    if (!text_check_printable(words, import->error))
        return import_locate(import, place);
    if (strpbrk(words, "[];#"))
        return import_refuse(import, place, "%s: a name cannot hold [, ], ; or #", EXCERPT(words));
    return (!import->line_count || write_line(import, place, "%s", "")) &&
           write_line(import, place, "[%s]", words);
}

bool import_section(struct import *import, struct import_place place, const char *format, ...)
{
    char *words;

    FORMAT_INTO(words, format);

    bool ok = words ? write_section(import, place, words) : FAIL_NO_MEMORY(import->error);

    free(words);
    return ok;
}

static bool write_key(struct import *import, struct import_place place, const char *key,
                      const char *value)
{
    const char *quote = ini_quote_for(value);

    if (!text_check_printable(value, import->error))
        return import_locate(import, place);
    if (!quote)
        return import_refuse(import, place, "%s: a value cannot hold both kinds of quote",
                             EXCERPT(value));
    return write_line(import, place, "%s = %s%s%s", key, quote, value, quote);
}

bool import_key(struct import *import, struct import_place place, const char *key,
                const char *format, ...)
{
    char *value;

    FORMAT_INTO(value, format);

    bool ok = value ? write_key(import, place, key, value) : FAIL_NO_MEMORY(import->error);

    free(value);
    return ok;
}

bool import_comment(struct import *import, const char *format, ...)
{
    char *text;

    FORMAT_INTO(text, format);
    if (!text)
        return FAIL_NO_MEMORY(import->error);
    import_make_printable(text);

    bool ok = write_line(import, (struct import_place){0}, "; %s", text);

    free(text);
    return ok;
}
