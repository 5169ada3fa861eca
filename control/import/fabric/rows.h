/* Reads the simulators' files, which have a row of words on each line. */
#pragma once

#include "control/config/text.h"
#include "control/import/importer.h"

struct rows {
    struct import *import;
    struct import_place place; /* of this row */
    char *text;                /* the row, without its comment */
    const char *rest;          /* of the input */
    char *words;               /* a copy of the row, which rows_word cuts up */
    char *next_word;
    bool has_failed;
};

/* rows_close follows in any case. */
bool rows_open(struct rows *rows, struct import *import, const struct import_input *input);
/* Returns `ok`, unless rows_next has failed. */
bool rows_close(struct rows *rows, bool ok);

/* Moves to the next row that has words, and reports comments. False at the end, or on a failure. */
bool rows_next(struct rows *rows);

/* NULL after the row's last. */
const char *rows_word(struct rows *rows);
size_t rows_words_left(const struct rows *rows);

/* Each takes the next word, which messages call `what`. Fractions may have an exponent. */
bool rows_integer(struct rows *rows, const char *what, uint64_t least, uint64_t most,
                  uint64_t *value);
bool rows_fraction(struct rows *rows, const char *what, long double most, long double *value);
/* With its unit, or bare, in bit/s and in seconds. */
bool rows_rate(struct rows *rows, const char *what, uint64_t *bps);
bool rows_duration(struct rows *rows, const char *what, uint64_t *ps);

/* Reports the words that are left, if any, as ignored. */
bool rows_ignore_rest(struct rows *rows);

#define ROW_NOTE(rows, verdict, ...) \
    import_note((rows)->import, verdict, (rows)->place, (rows)->text, __VA_ARGS__)
#define ROW_REFUSE(rows, ...) import_refuse((rows)->import, (rows)->place, __VA_ARGS__)
