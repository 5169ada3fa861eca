/* What a reduction does to two vectors. Elements are little-endian, and need no alignment. */
#pragma once

#include <stdint.h>

/* These numbers are on the wire. */
enum datatype {
    DATATYPE_INT32,
    DATATYPE_UINT32,
    DATATYPE_INT64,
    DATATYPE_UINT64,
    DATATYPE_FLOAT32,
    DATATYPE_BFLOAT16,
    DATATYPE_COUNT,
};

enum reduction_op {
    REDUCTION_SUM,
    REDUCTION_MIN,
    REDUCTION_MAX,
    REDUCTION_OP_COUNT,
};

static inline uint32_t datatype_bytes(enum datatype datatype)
{
    if (datatype == DATATYPE_BFLOAT16)
        return 2;
    return datatype == DATATYPE_INT64 || datatype == DATATYPE_UINT64 ? 8 : 4;
}

/*
 * Replaces each element of `total` by itself combined with that of `more`. Integers wrap. A float's
 * sum is rounded to its own type, to the nearest and ties to even. -0 is less than +0, and a NaN in
 * either, or made by the sum, gives the positive quiet NaN with no payload.
 */
void reduction_combine(enum datatype datatype, enum reduction_op op, uint8_t *total,
                       const uint8_t *more, uint32_t bytes);
