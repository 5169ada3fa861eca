/* Reads a distribution of flow sizes from a file, in the form that other simulators use too. */
#include <math.h>
#include <stdlib.h>

#include "control/fabric/compiler.h"
#include "control/fabric/site/reading.h"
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
    bool has_bare_fraction;
};

static bool read_bare(const char *text, double *value)
{
    char *end;

    *value = strtod(text, &end);
    return is_digit(text[text[0] == '.']) && !*end && *value <= (double)MAX_MESSAGE_BYTES;
}

/* Some spreadsheets part fields with a semicolon, and quote them. Any later one starts a comment.
 */
static void tidy(char *text)
{
    char *first_end = text + strcspn(text, ";" SEPARATORS);

    if (*first_end == ';' && first_end > text)
        *first_end = ',';
    text[strcspn(text, "#;")] = '\0';
    for (char *quote = text; (quote = strchr(quote, '"'));)
        *quote = ' ';
}

/* Returns the next field, or NULL. Its unit may stand apart, if it starts with one of `units`. */
static char *take_field(char **rest, const char *units)
{
    char *field = *rest + strspn(*rest, SEPARATORS);
    char *end = field + strcspn(field, SEPARATORS);
    char *unit = end + strspn(end, BLANKS);

    if (strspn(unit, units))
        end = unit + strcspn(unit, SEPARATORS);
    *rest = end + (*end != '\0');
    *end = '\0';
    return *field ? field : NULL;
}

static bool read_size(const char *text, uint64_t *bytes, struct error *error)
{
    const char *point = strchr(text, '.');
    double bare;

    if (!read_bare(text, &bare))
        return size_parse(text, bytes, error);
    if (point && strspn(point + 1, DIGITS) == strlen("000") && !strpbrk(point, "eE"))
        return REFUSE(error, "it is ambiguous: write whole bytes, with no separator between "
                             "thousands");
    *bytes = (uint64_t)bare;
    return true;
}

static bool read_share(struct lines *lines, char *text, double *share, struct error *error)
{
    bool has_sign = text[strlen(text) - 1] == '%';

    text[strlen(text) - has_sign] = '\0';
    if (!read_bare(text_trim(text), share) || *share > 100)
        return REFUSE(error, "the share %s is not a number from 0 to 100", EXCERPT(text));
    lines->has_percent_sign |= has_sign;
    lines->has_bare_fraction |= !has_sign && *share > 0 && *share <= 1;
    return !lines->has_percent_sign || !lines->has_bare_fraction ||
           REFUSE(error, "a bare share up to 1 is ambiguous where others have %%: give it to all");
}

static bool read_line(void *context, char *text, uint32_t number, struct error *error)
{
    struct lines *lines = context;
    struct line line = {.number = number};

    tidy(text);
    if (!lines->count && !strpbrk(text, DIGITS))
        return true; /* a heading */

    char *size = take_field(&text, "BKMGTbkmgt");
    char *share = take_field(&text, "%");

    if (!size)
        return true;
    if (!share)
        return REFUSE(error, "expected a size and a share, such as 64KB 90%%");
    if (take_field(&text, ""))
        return REFUSE(error, "expected a size and a share, such as 64KB 90%%, and no more; write "
                             "decimals with a point, and thousands with no separator");
    if (lines->count == MAX_SIZE_POINTS)
        return REFUSE(error, "there are more than %d points", MAX_SIZE_POINTS);
    if (!read_size(size, &line.bytes, error)) {
        error_prepend(error, "the size %s: ", EXCERPT(size));
        return false;
    }
    if (!read_share(lines, share, &line.share, error))
        return false;
    lines->items[lines->count++] = line;
    return true;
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
    struct lines *lines = calloc(1, sizeof(*lines));
    bool ok = (lines || FAIL_NO_MEMORY(error)) && read_site_file(path, lines, read_line, error) &&
              (lines->count || REFUSE(error, "%s: it has no points", path)) &&
              add_lines(job, lines, path, error);

    free(lines);
    return ok;
}
