/* The units of a report's fields and of the numbers that they are compared with. */
#pragma once

#include <stdint.h>

#include "pipeline/base/error.h"

#define QUANTITY_TEXT_BYTES 96

/* One of it is `scale` times bits to the power `size`, times picoseconds to the power `time`. */
struct unit {
    long double scale;
    int size;
    int time;
    bool is_written; /* it comes from a number with a unit, and not only from fields' names */
};

#define NO_UNIT ((struct unit){.scale = 1})

static inline bool unit_has_dimension(struct unit unit)
{
    return unit.size || unit.time;
}

/* By the last word of its name, as in "peak_bytes". */
struct unit unit_of_field(const char *name);

/* "a size", "a time" */
const char *unit_kind_name(struct unit unit);

/* "12", "0x1f", "1e6", "100KB", "2us", "25G" or "5%". The error holds the cause alone. */
bool quantity_parse(const char *text, long double *number, struct unit *unit, struct error *error);

/* Exactly, and then as people read it: "1489152 (1.42 MiB)". Returns `text`. */
const char *quantity_format(long double number, struct unit unit, char text[QUANTITY_TEXT_BYTES]);
