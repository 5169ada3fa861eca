/* Which members of an object, or elements of a list, one step of a path picks. */
#pragma once

#include "tools/sim/gate/expression.h"

#define NUMBER_BYTES 24

/* A member of an object or an element of a list, under the name that a step knows it by. */
struct child {
    json_t *json;
    const char *key;  /* NULL in a list */
    const char *name; /* NULL if it has only a number */
    char number[NUMBER_BYTES];
    size_t position;
    void *iterator;
};

/* Start with all zeros. */
bool child_next(json_t *parent, struct child *child);

/* Its name, or else its number. */
const char *child_name(const struct child *child);

/* NULL unless the field is a text, a whole number or a truth. */
const char *child_field(const struct child *child, const char *field, char buffer[NUMBER_BYTES]);

/* "swp1-4", "swp1-swp4" or "3-4" */
struct name_range {
    size_t stem_bytes;
    unsigned long first;
    unsigned long last;
};

bool name_range_parse(const char *text, struct name_range *range);

/* Unless it is exact, `wanted` may be a range or a pattern. */
bool name_matches(const char *wanted, bool is_exact, const char *name);

/* By one of the step's names, and by any of them. */
bool child_matches(const struct step *step, const char *wanted, const struct child *child);
bool step_picks(const struct step *step, const struct child *child);
