/* A line of entries cut into words, and a place among them. */
#pragma once

#include <string.h>

#include "p4/tables/entries.h"

#define P4_MAX_LINE_BYTES 65535

struct p4_words {
    char **next, **end;
};

/* Room for one line at a time. Starts as zeros. */
struct p4_splitter {
    char *letters;
    char **words;
    size_t room;
};

/*
 * Cuts at blanks, commas, brackets and `=`, and stops at a comment. The words last until the next
 * call, and may be changed.
 */
bool p4_words_split(struct p4_splitter *splitter, const char *line, size_t length,
                    struct p4_words *words, struct error *error);
void p4_splitter_free(struct p4_splitter *splitter);

/* Takes the next line off `rest`, which is a copy of a text. False at its end. */
bool p4_text_next_line(struct p4_text *rest, const char **line, size_t *length);

static inline size_t p4_words_left(const struct p4_words *words)
{
    return (size_t)(words->end - words->next);
}

static inline bool p4_words_at(const struct p4_words *words, const char *word)
{
    return words->next < words->end && strcmp(*words->next, word) == 0;
}

/* Steps over the next word if it is this one. */
static inline bool p4_words_take(struct p4_words *words, const char *word)
{
    if (!p4_words_at(words, word))
        return false;
    words->next++;
    return true;
}

/* Takes the number that follows the word `what`, which has been taken. */
bool p4_words_number(struct p4_words *words, const char *what, uint64_t most, uint64_t *number,
                     struct error *error);
/* Refuses the next word, or the end of the line: "expected EXPECTED, not 'WORD'". */
bool p4_words_refuse(const struct p4_words *words, const char *expected, struct error *error);
/* Refuses anything more. */
bool p4_words_finish(const struct p4_words *words, struct error *error);
