/* Reads files of text, however they were saved. */
#include <errno.h>
#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "control/config/text.h"
#include "control/config/units.h"

#define READ_STEP_BYTES ((size_t)256 * 1024)
#define MOST_CHARACTER_BYTES 4

static bool refuse_file(const char *path, int cause, struct error *error)
{
    bool is_bad_path = cause == ENOENT || cause == EISDIR || cause == ENOTDIR ||
                       cause == ENAMETOOLONG || cause == ELOOP;

    return FAIL(error, is_bad_path ? STATUS_BAD_INPUT : STATUS_SYSTEM, "%s: cannot read it: %s",
                path, strerror(cause));
}

bool text_check_size(const char *name, uint64_t bytes, uint64_t limit_bytes, struct error *error)
{
    return bytes <= limit_bytes || REFUSE(error, "%s: such a file may be at most %s", name,
                                          size_format(limit_bytes, (char[UNIT_TEXT_BYTES]){""}));
}

static bool read_stream(FILE *file, const char *name, uint64_t limit_bytes, uint64_t line_bytes,
                        struct text *text, struct error *error)
{
    size_t capacity = 0;
    uint64_t unbroken_bytes = 0;
    struct stat status;

    if (fstat(fileno(file), &status) != 0)
        return refuse_file(name, errno, error);
    if (!text_check_size(name, (uint64_t)status.st_size, limit_bytes, error))
        return false;
    for (;;) {
        if (text->length == capacity) {
            capacity = capacity ? 2 * capacity : READ_STEP_BYTES;

            char *grown = realloc(text->bytes, capacity);

            if (!grown)
                return FAIL_NO_MEMORY(error);
            text->bytes = grown;
        }

        char *step = text->bytes + text->length;
        size_t got = fread(step, 1, READ_STEP_BYTES, file);

        text->length += got;
        if (ferror(file))
            return refuse_file(name, errno, error);
        if (!text_check_size(name, text->length, limit_bytes, error))
            return false;
        unbroken_bytes =
            memchr(step, '\n', got) || memchr(step, '\r', got) ? 0 : unbroken_bytes + got;
        if (got < READ_STEP_BYTES || unbroken_bytes / MOST_CHARACTER_BYTES >= line_bytes)
            return true;
    }
}

char *text_read_file(const char *path, uint64_t limit_bytes, uint64_t line_bytes, size_t *length,
                     struct error *error)
{
    FILE *file = fopen(path, "rbe");
    struct text raw = {0};
    bool ok = file ? read_stream(file, path, limit_bytes, line_bytes, &raw, error)
                   : refuse_file(path, errno, error);

    if (file)
        (void)fclose(file);
    *length = ok ? raw.length : 0;
    if (ok)
        return raw.bytes;
    free(raw.bytes);
    return NULL;
}

/* By its mark, or else by the zero half of the first two characters. */
static const char *utf16_encoding(const char *text, size_t length)
{
    if (length < 4)
        return NULL;
    if (memcmp(text, "\xff\xfe", 2) == 0 || (text[0] && !text[1] && text[2] && !text[3]))
        return "UTF-16LE";
    if (memcmp(text, "\xfe\xff", 2) == 0 || (!text[0] && text[1] && !text[2] && text[3]))
        return "UTF-16BE";
    return NULL;
}

static bool convert(const char *encoding, const char *text, size_t length, char **out,
                    size_t out_room, struct error *error)
{
    iconv_t converter = iconv_open("UTF-8", encoding);
    char *in = (char *)text;

    if ((intptr_t)converter == -1)
        return FAIL(error, STATUS_SYSTEM, "cannot convert %s: %s", encoding, strerror(errno));

    size_t result = iconv(converter, &in, &length, out, &out_room);

    (void)iconv_close(converter);
    return result != (size_t)-1 ||
           REFUSE(error, "it starts as %s, but is broken at byte %td", encoding, in - text);
}

bool text_is_utf16(const char *bytes, size_t length)
{
    return utf16_encoding(bytes, length) != NULL;
}

/* In place, since it only gets shorter. */
static void tidy(struct text *text)
{
    const char *from = text->bytes, *end = from + text->length;
    char *to = text->bytes;

    if (text->length >= strlen(BYTE_ORDER_MARK) &&
        memcmp(from, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        from += strlen(BYTE_ORDER_MARK);
    for (; from < end; from++)
        if (*from != '\r')
            *to++ = *from;
        else if (from + 1 == end || from[1] != '\n')
            *to++ = '\n';
    *to = '\0';
    text->length = (size_t)(to - text->bytes);
}

static bool check_no_zero(const struct text *text, const char *name, struct error *error)
{
    size_t line = 1;

    if (strlen(text->bytes) == text->length)
        return true;
    for (const char *at = text->bytes; (at = strchr(at, '\n')); at++)
        line++;
    return REFUSE(error, "%s:%zu: this is not a text file: it holds a zero byte", name, line);
}

bool text_decode(const char *bytes, size_t length, const char *name, struct text *text,
                 struct error *error)
{
    const char *encoding = utf16_encoding(bytes, length);
    size_t room = encoding ? length / 2 * 3 : length;
    char *end = calloc(room + 1, 1);
    bool ok = true;

    *text = (struct text){.bytes = end};
    if (!end)
        return FAIL_NO_MEMORY(error);
    if (encoding)
        ok = convert(encoding, bytes, length, &end, room, error);
    else if (length)
        end = mempcpy(end, bytes, length);
    text->length = (size_t)(end - text->bytes);
    if (ok)
        tidy(text);
    else
        error_prepend(error, "%s: ", name);
    if (ok && check_no_zero(text, name, error))
        return true;
    free(text->bytes);
    *text = (struct text){0};
    return false;
}

bool text_load(const char *path, uint64_t limit_bytes, struct text *text, struct error *error)
{
    struct text raw = {0};
    const char *name = text_file_name(path);
    bool ok;

    if (name != path) {
        ok = read_stream(stdin, name, limit_bytes, limit_bytes, &raw, error);
    } else {
        raw.bytes = text_read_file(path, limit_bytes, limit_bytes, &raw.length, error);
        ok = raw.bytes != NULL;
    }
    *text = (struct text){0};
    ok = ok && text_decode(raw.bytes, raw.length, name, text, error);
    free(raw.bytes);
    return ok;
}

const char *text_file_name(const char *path)
{
    return strcmp(path, "-") == 0 ? "standard input" : path;
}
