#include "control/import/fabric/rows.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "control/config/units.h"

bool rows_open(struct rows *rows, struct import *import, const struct import_input *input)
{
    size_t longest = 0;

    for (const char *line = input->text; *line; line += *line == '\n') {
        size_t length = strcspn(line, "\n");

        longest = length > longest ? length : longest;
        line += length;
    }
    *rows = (struct rows){.import = import, .place = {input->name, 0}, .rest = input->text};
    rows->text = calloc(2, longest + 1);
    if (!rows->text)
        return FAIL_NO_MEMORY(import->error);
    rows->words = rows->next_word = rows->text + longest + 1;
    return true;
}

bool rows_close(struct rows *rows, bool ok)
{
    free(rows->text);
    return ok && !rows->has_failed;
}

/* Leaves the line in `words`. */
static char *take_line(struct rows *rows)
{
    size_t length = strcspn(rows->rest, "\n");

    memcpy(rows->words, rows->rest, length);
    rows->words[length] = '\0';
    rows->rest += length + (rows->rest[length] == '\n');
    rows->place.line++;
    for (char *at = rows->words; *at; at++)
        if (is_no_break_space(at))
            at[0] = at[1] = ' ';
    return rows->words;
}

bool rows_next(struct rows *rows)
{
    while (*rows->rest && !rows->has_failed) {
        char *line = take_line(rows);
        char *comment = strchr(line, '#');

        if (comment) {
            rows->has_failed =
                !import_note(rows->import, IMPORT_IGNORED, rows->place, comment, "a comment");
            *comment = '\0';
        }
        rows->next_word = text_trim(line);
        memcpy(rows->text, rows->next_word, strlen(rows->next_word) + 1);
        if (rows->text[0])
            return !rows->has_failed;
    }
    return false;
}

const char *rows_word(struct rows *rows)
{
    char *word = rows->next_word;
    char *end = word + strcspn(word, BLANKS);

    rows->next_word = end + strspn(end, BLANKS);
    *end = '\0';
    return word[0] ? word : NULL;
}

size_t rows_words_left(const struct rows *rows)
{
    size_t count = 0;

    for (const char *at = rows->next_word; *at; at += strspn(at, BLANKS), count++)
        at += strcspn(at, BLANKS);
    return count;
}

static const char *need_word(struct rows *rows, const char *what)
{
    const char *word = rows_word(rows);

    if (!word)
        (void)ROW_REFUSE(rows, "%s: %s is missing", EXCERPT(rows->text), what);
    return word;
}

/* The cause is in the error already. */
static bool blame(struct rows *rows, const char *what, const char *word)
{
    struct error cause = *rows->import->error;

    return ROW_REFUSE(rows, "%s is %s: %s", what, EXCERPT(word), cause.message);
}

bool rows_integer(struct rows *rows, const char *what, uint64_t least, uint64_t most,
                  uint64_t *value)
{
    const char *word = need_word(rows, what);

    if (!word)
        return false;
    if (!integer_parse(word, value, rows->import->error))
        return blame(rows, what, word);
    return (*value >= least && *value <= most) ||
           ROW_REFUSE(rows, "%s is %s: it must be from %" PRIu64 " to %" PRIu64, what,
                      EXCERPT(word), least, most);
}

static bool is_bare(const char *word, long double *value)
{
    char *end;

    *value = strtold(word, &end);
    return is_digit(word[word[0] == '.']) && !*end && !strpbrk(word, "xX");
}

bool rows_fraction(struct rows *rows, const char *what, long double most, long double *value)
{
    const char *word = need_word(rows, what);

    return word &&
           ((is_bare(word, value) && *value <= most) ||
            ROW_REFUSE(rows, "%s is %s: it must be a number from 0 to %Lg%s", what, EXCERPT(word),
                       most, strchr(word, ',') ? ", with a point for decimals and no comma" : ""));
}

static bool read_quantity(struct rows *rows, const char *what, uint64_t bare_scale,
                          bool (*parse)(const char *, uint64_t *, struct error *), uint64_t *value)
{
    const char *word = need_word(rows, what);
    long double bare;

    if (!word)
        return false;
    if (!is_bare(word, &bare) || bare * bare_scale > INT64_MAX / 2)
        return parse(word, value, rows->import->error) || blame(rows, what, word);
    *value = (uint64_t)llroundl(bare * bare_scale);
    return true;
}

bool rows_rate(struct rows *rows, const char *what, uint64_t *bps)
{
    return read_quantity(rows, what, 1, rate_parse, bps);
}

bool rows_duration(struct rows *rows, const char *what, uint64_t *ps)
{
    return read_quantity(rows, what, PS_PER_S, duration_parse, ps);
}

bool rows_ignore_rest(struct rows *rows)
{
    return !rows->next_word[0] || import_note(rows->import, IMPORT_IGNORED, rows->place,
                                              rows->next_word, "words after the last value");
}
