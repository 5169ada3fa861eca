/* One field's value as text and as big-endian bytes. A refusal names the field and the text. */
#pragma once

#include "p4/tables/catalog.h"

/* Enough for the widest field and its mask, in hex. */
#define P4_VALUE_TEXT_BYTES(field_bytes) (4 * (size_t)(field_bytes) + 40)

/* A number, an address or true or false. */
bool p4_value_parse(const struct p4_param *param, const char *word, uint8_t *value,
                    struct error *error);

/*
 * As p4_value_parse, or with a mask or a prefix length, or `*`. The value's bits outside the mask
 * are left as they were written. Changes `word`.
 */
bool p4_match_parse(const struct p4_param *param, char *word, uint8_t *value, uint8_t *mask,
                    struct error *error);

/* A whole number up to `most`, in decimal or hex. `what` names it in a refusal. */
bool p4_number_parse(const char *what, const char *word, uint64_t most, uint64_t *number,
                     struct error *error);

/* What a register's cell takes: as p4_value_parse, for a field of 64 bits. */
bool p4_cell_value_parse(const char *word, uint64_t *value, struct error *error);

/* The number of leading ones, or -1 if more follow a zero. */
int p4_prefix_length(const uint8_t *mask, uint32_t bytes);

/* Each returns the end of the text, where it has put a NUL. */
char *p4_value_format(const struct p4_param *param, const uint8_t *value, char *text);
char *p4_match_format(const struct p4_param *param, const uint8_t *value, const uint8_t *mask,
                      char *text);
char *p4_decimal_format(uint64_t number, char *text);

/* Between big-endian and the order in which an action sees an argument. */
void p4_argument_convert(const struct p4_param *param, const uint8_t *from, uint8_t *to);
