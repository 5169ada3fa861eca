/* Reads the lines of tables and learners. */
#pragma once

#include "p4/tables/set.h"
#include "p4/tables/words.h"

struct p4_line {
    /* What the reader is told. */
    bool key_is_enough;
    bool is_from_p4c;
    /* What it finds. The entry starts as zeros. */
    bool is_default;
    bool gives_priority;
    union p4_entry_buffer buffer;
};

bool p4_table_line_read(const struct p4_object *table, struct p4_words *words, struct p4_line *line,
                        struct error *error);

/* Reads "ACTION ARGUMENTS" as a default action. */
bool p4_default_read(const struct p4_object *table, struct p4_words *words, struct p4_line *line,
                     struct error *error);

/*
 * Reads the values after `match`, up to the end of the words or one that begins something else.
 * `key` and `mask` start as zeros.
 */
bool p4_key_read(const struct p4_object *table, struct p4_words *words, bool is_from_p4c,
                 uint8_t *key, uint8_t *mask, struct error *error);
