/* Undoes what p4c does to names, as far as a spec shows it. */
#pragma once

#include "p4/tables/catalog.h"

/* A part of a longer name. */
struct p4_name {
    const char *start;
    size_t length;
};

/* Without the "_0" or "_12" that p4c adds to keep names apart. */
struct p4_name p4_name_without_number(const char *name);

/*
 * Of a key's field. p4c copies fields into metadata of its own making, and where `text` can name
 * the header field that was copied, the result is that.
 */
const char *p4_name_of_key(const struct p4_spec *spec, const char *table,
                           const struct p4_key_field *field, char text[2 * P4_MAX_NAME_BYTES + 2]);

enum p4_notation p4_notation_guess(const struct p4_param *param);

/*
 * The param that someone means by `word`: either of its names, or else the only one that ends so.
 * `what` is for the refusal: "table routes has no field".
 */
const struct p4_param *p4_param_find(const struct p4_param *params, uint32_t count,
                                     const char *word, const char *what, struct error *error);

/* Appends item `index` of `count` to "a, b and c", and cuts a long list short. */
void p4_list_append(struct error *error, uint32_t index, uint32_t count, const char *name);

#define P4_EXCERPT_BYTES 80

/* The start of a word of any length, fit for a message. It lasts to the end of the block. */
#define P4_EXCERPT(word) p4_excerpt(word, (char[P4_EXCERPT_BYTES]){""})
const char *p4_excerpt(const char *word, char excerpt[P4_EXCERPT_BYTES]);

#define P4_REFUSE(error, ...) FAIL(error, STATUS_BAD_INPUT, __VA_ARGS__)
