#include "p4/tables/words.h"

#include <stdlib.h>

#include "p4/tables/names.h"
#include "p4/tables/value.h"

static bool is_gap(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r') || c == ',' || c == '=' || c == '(' || c == ')';
}

/* Text that is pasted from a web page has them. */
static bool is_no_break_space(const char *at, const char *end)
{
    return end - at >= 2 && at[0] == '\xc2' && at[1] == '\xa0';
}

static bool make_room(struct p4_splitter *splitter, size_t length)
{
    if (length < splitter->room)
        return true;
    p4_splitter_free(splitter);
    splitter->letters = malloc(2 * length + 2);
    splitter->words = calloc(length + 1, sizeof(*splitter->words));
    if (!splitter->letters || !splitter->words)
        return false;
    splitter->room = 2 * length + 1;
    return true;
}

/* Copies the word at `from`, and returns where it ends in the line. */
static const char *copy_word(const char *from, const char *end, char **to)
{
    while (from < end && !is_gap(*from) && !is_no_break_space(from, end))
        *(*to)++ = *from++;
    *(*to)++ = '\0';
    return from;
}

bool p4_words_split(struct p4_splitter *splitter, const char *line, size_t length,
                    struct p4_words *words, struct error *error)
{
    if (length > P4_MAX_LINE_BYTES)
        return P4_REFUSE(error, "the line is longer than %u bytes", P4_MAX_LINE_BYTES);
    if (memchr(line, '\0', length))
        return P4_REFUSE(error, "the line has a NUL byte; entries are text, in ASCII or UTF-8");
    if (!make_room(splitter, length))
        return FAIL_NO_MEMORY(error);

    const char *end = line + length;
    char *to = splitter->letters;
    bool joins = false;

    *words = (struct p4_words){splitter->words, splitter->words};
    while (line < end) {
        size_t left = (size_t)(end - line);

        if (is_no_break_space(line, end)) {
            line += 2;
            continue;
        }
        /* Older files of DPDK give a byte order as H(1) or N(1); here the program decides it. */
        if (is_gap(*line) || ((*line == 'H' || *line == 'N') && left > 1 && line[1] == '(')) {
            line++;
            continue;
        }
        if (*line == '#' || *line == ';' || (*line == '/' && left > 1 && line[1] == '/'))
            break;
        /* P4's `value &&& mask` is one word. */
        if (words->end > words->next && (joins || *line == '&'))
            to--;
        else
            *words->end++ = to;
        line = copy_word(line, end, &to);
        joins = line[-1] == '&';
    }
    return true;
}

void p4_splitter_free(struct p4_splitter *splitter)
{
    free(splitter->letters);
    free(splitter->words);
    *splitter = (struct p4_splitter){0};
}

bool p4_text_next_line(struct p4_text *rest, const char **line, size_t *length)
{
    if (!rest->length)
        return false;

    const char *start = rest->bytes, *end = start, *limit = start + rest->length;

    while (end < limit && *end != '\n' && *end != '\r')
        end++;
    *line = start;
    *length = (size_t)(end - start);
    if (end < limit)
        end += *end == '\r' && end + 1 < limit && end[1] == '\n' ? 2 : 1;
    rest->bytes = end;
    rest->length = (size_t)(limit - end);
    if (*length >= 3 && memcmp(*line, "\xef\xbb\xbf", 3) == 0) {
        *line += 3;
        *length -= 3;
    }
    return true;
}

bool p4_words_number(struct p4_words *words, const char *what, uint64_t most, uint64_t *number,
                     struct error *error)
{
    if (!p4_words_left(words))
        return P4_REFUSE(error, "%s needs a number after it", what);
    return p4_number_parse(what, *words->next++, most, number, error);
}

bool p4_words_refuse(const struct p4_words *words, const char *expected, struct error *error)
{
    if (!p4_words_left(words))
        return P4_REFUSE(error, "expected %s, but the line ends", expected);
    return P4_REFUSE(error, "expected %s, not '%s'", expected, P4_EXCERPT(*words->next));
}

bool p4_words_finish(const struct p4_words *words, struct error *error)
{
    return !p4_words_left(words) || p4_words_refuse(words, "the end of the line", error);
}
