#include "tools/sim/report/html.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "control/view/units.h"

static bool is_printable(uint32_t code)
{
    bool is_control = code < 0x20 || (code >= 0x7f && code < 0xa0);
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    /* These would turn the text after them around. */
    bool sets_direction = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);

    return !is_control && !is_surrogate && !sets_direction && code <= 0x10ffff;
}

size_t printable_bytes(const char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;

    if (bytes[0] < 0x80)
        return is_printable(bytes[0]);
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;

    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & 0x7fU >> length;

    for (size_t index = 1; index < length; index++) {
        if ((bytes[index] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[index] & 0x3f);
    }
    return code >= least[length] && is_printable(code) ? length : 0;
}

static void write_escaped(FILE *out, const char *text)
{
    for (size_t length; *text; text += length ? length : 1) {
        length = printable_bytes(text);
        if (strchr("<>&\"'\n\t", *text))
            fprintf(out, "&#%d;", *text);
        else if (length)
            fprintf(out, "%.*s", (int)length, text);
        else
            fputs(REPLACEMENT_CHARACTER, out);
    }
}

/* `format` is past the percent sign. Returns how much of it the conversion takes. */
static size_t convert(FILE *out, const char *format, va_list *arguments)
{
    switch (*format) {
    case 's':
        write_escaped(out, va_arg(*arguments, const char *));
        return 1;
    case 'd':
        fprintf(out, "%d", va_arg(*arguments, int));
        return 1;
    case 'u':
        fprintf(out, "%u", va_arg(*arguments, unsigned));
        return 1;
    case 'l':
    case 'z':
        fprintf(out, "%lu", va_arg(*arguments, unsigned long));
        return strlen("lu");
    case '.':
        fprintf(out, "%.*f", format[1] - '0', va_arg(*arguments, double));
        return strlen(".1f");
    case '%':
        fputc('%', out);
        return 1;
    default:
        abort();
    }
}

void html(FILE *out, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    while (*format)
        if (*format++ == '%')
            format += convert(out, format, &arguments);
        else
            fputc(format[-1], out);
    va_end(arguments);
}

struct words words_of(const char *format, ...)
{
    struct words words;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(words.text, sizeof(words.text), format, arguments);
    va_end(arguments);
    return words;
}

struct words words_of_count(uint64_t count)
{
    struct words digits = words_of("%" PRIu64, count), words = {{0}};
    size_t length = strlen(digits.text);

    for (size_t from = 0, to = 0; from < length; from++) {
        if (from && (length - from) % 3 == 0)
            words.text[to++] = ',';
        words.text[to++] = digits.text[from];
    }
    return words;
}

struct words words_of_things(uint64_t count, const char *thing)
{
    return words_of("%s %s%s", COUNT(count), thing, count == 1 ? "" : "s");
}

struct words words_of_size(uint64_t bytes)
{
    struct words words;

    units_bytes(bytes, words.text);
    return words;
}

struct unit_step {
    const char *name;
    double next; /* how many make the next unit; 0 in the last */
};

static struct words scaled(double value, const struct unit_step *first)
{
    const struct unit_step *unit = first;

    for (; unit->next && value >= unit->next - 0.5; unit++)
        value /= unit->next;
    return words_of("%.*f %s",
                    unit == first || value >= 99.95 ? 0
                    : value >= 9.995                ? 1
                                                    : 2,
                    value, unit->name);
}

struct words words_of_time(double ns)
{
    static const struct unit_step units[] = {{"ns", 1000}, {"µs", 1000}, {"ms", 1000},
                                             {"s", 3600},  {"h", 24},    {"days", 0}};

    return scaled(ns, units);
}

struct words words_of_rate(double bps)
{
    static const struct unit_step units[] = {
        {"b/s", 1000}, {"kb/s", 1000}, {"Mb/s", 1000}, {"Gb/s", 1000}, {"Tb/s", 0}};

    return scaled(bps, units);
}

struct words words_of_share(double part, double whole)
{
    double percent = whole > 0 ? 100 * part / whole : 0;

    if (percent > 0 && percent < 0.1)
        return words_of("<0.1%%");
    if (percent > 99.9 && percent < 100)
        return words_of(">99.9%%");
    return words_of("%.*f%%", (percent > 0 && percent < 9.95) || (percent > 99 && percent < 100),
                    percent);
}

struct words words_shortened(const char *text, size_t characters)
{
    size_t kept = 0, at = 0;

    for (size_t count = 0; text[at] && count < characters; count++) {
        size_t length = printable_bytes(text + at);

        kept = at;
        at += length ? length : 1;
    }
    return text[at] ? words_of("%.*s…", (int)kept, text) : words_of("%s", text);
}
