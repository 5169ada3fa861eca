/* Reads a distribution of flow sizes from a file, in the form that other simulators use too. */
#include <math.h>
#include <stdlib.h>

#include "control/config/ini.h"
#include "control/fabric/compiler.h"
#include "pipeline/base/random.h"

#define SEPARATORS BLANKS ","
#define PPM_PER_PERCENT (PPM_CERTAIN / 100)

/* Until the last line is read, it is not known whether bare shares rise to 1 or to 100. */
struct line {
    uint64_t bytes;
    double share;
    uint32_t number;
};

struct lines {
    struct line items[MAX_SIZE_POINTS];
    uint32_t count;
    bool has_percent_sign;
};

static bool read_bare(const char *text, double *value)
{
    char *end;

    *value = strtod(text, &end);
    return is_digit(text[text[0] == '.']) && !*end && *value <= (double)MAX_MESSAGE_BYTES;
}

static bool read_line(struct lines *lines, char *text, uint32_t number, struct error *error)
{
    char *rest;

    text[strcspn(text, "#;")] = '\0';
    if (!text_check_printable(text, error))
        return false;

    char *size = strtok_r(text, SEPARATORS, &rest);
    char *share = strtok_r(NULL, SEPARATORS, &rest);
    struct line line = {.number = number};
    double bytes;

    if (!size)
        return true;
    if (!share || strtok_r(NULL, SEPARATORS, &rest))
        return REFUSE(error, "expected a size and a share, such as 64KB 90%%");
    if (lines->count == MAX_SIZE_POINTS)
        return REFUSE(error, "there are more than %d points", MAX_SIZE_POINTS);
    if (read_bare(size, &bytes)) {
        line.bytes = (uint64_t)bytes;
    } else if (!size_parse(size, &line.bytes, error)) {
        error_prepend(error, "the size %s: ", EXCERPT(size));
        return false;
    }
    if (share[strlen(share) - 1] == '%') {
        share[strlen(share) - 1] = '\0';
        lines->has_percent_sign = true;
    }
    if (!read_bare(share, &line.share) || line.share > 100)
        return REFUSE(error, "the share %s is not a number from 0 to 100", EXCERPT(share));
    lines->items[lines->count++] = line;
    return true;
}

static bool read_lines(struct lines *lines, char *text, const char *path, struct error *error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";

    if (strncmp(text, byte_order_mark, strlen(byte_order_mark)) == 0)
        text += strlen(byte_order_mark);
    for (uint32_t number = 1; *text; number++) {
        char *end = text + strcspn(text, "\r\n");
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');

        *end = '\0';
        if (!read_line(lines, text, number, error)) {
            error_prepend(error, "%s:%u: ", path, number);
            return false;
        }
        text = next;
    }
    return lines->count || REFUSE(error, "%s: it has no points", path);
}

static bool add_lines(struct job_spec *job, const struct lines *lines, const char *path,
                      struct error *error)
{
    const struct line *last = &lines->items[lines->count - 1];
    double scale = !lines->has_percent_sign && last->share <= 1 ? PPM_CERTAIN : PPM_PER_PERCENT;

    for (const struct line *line = lines->items; line <= last; line++) {
        if (!job_add_size(job, line->bytes, (uint64_t)llround(line->share * scale), error) ||
            (line == last && !job_close_sizes(job, error))) {
            error_prepend(error, "%s:%u: ", path, line->number);
            return false;
        }
    }
    return true;
}

bool job_read_sizes_file(struct job_spec *job, const char *path, struct error *error)
{
    size_t length;
    char *bytes = ini_read_file(path, &length, error);

    if (!bytes)
        return false;

    char *text = strndup(bytes, length);
    struct lines *lines = calloc(1, sizeof(*lines));
    bool ok = ((text && lines) || FAIL_NO_MEMORY(error)) &&
              (strlen(text) == length ||
               REFUSE(error, "%s: it holds a zero byte, and must be plain text in UTF-8", path)) &&
              read_lines(lines, text, path, error) && add_lines(job, lines, path, error);

    free(lines);
    free(text);
    free(bytes);
    return ok;
}
