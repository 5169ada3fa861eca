/* Sixteen bytes at a time, which every processor that DPDK runs on has registers for. */
#include "pipeline/reduction/arithmetic.h"

#include <string.h>

#include "pipeline/base/bits.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "elements are used as they are stored");

#define VECTOR_BYTES 16
#define FLOAT_MAGNITUDE 0x7fffffff
#define FLOAT_INFINITY 0x7f800000
#define FLOAT_QUIET_NAN 0x7fc00000
#define HIGH_HALF 0xffff0000

typedef uint32_t words __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t signed_words __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t longs __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t signed_longs __attribute__((vector_size(VECTOR_BYTES)));
typedef float floats __attribute__((vector_size(VECTOR_BYTES)));

HOT_INLINE words pick(enum reduction_op op, words is_less, words a, words b)
{
    words takes_a = op == REDUCTION_MIN ? is_less : ~is_less;

    return (a & takes_a) | (b & ~takes_a);
}

HOT_INLINE words is_nan(words bits)
{
    return (words)((signed_words)(bits & FLOAT_MAGNITUDE) > FLOAT_INFINITY);
}

/* Integers that are in the order of these floats, with -0 under +0. */
HOT_INLINE signed_words in_order(words bits)
{
    return (signed_words)(bits ^ (words)((signed_words)bits >> 31) >> 1);
}

HOT_INLINE words combine_floats(enum reduction_op op, words a, words b)
{
    words result = op == REDUCTION_SUM ? (words)((floats)a + (floats)b)
                                       : pick(op, (words)(in_order(a) < in_order(b)), a, b);
    words nan = op == REDUCTION_SUM ? is_nan(result) : is_nan(a) | is_nan(b);

    return (result & ~nan) | (nan & FLOAT_QUIET_NAN);
}

/* A float32 has over twice the digits, so rounding to that first cannot change a sum. */
HOT_INLINE words round_to_high_half(words bits)
{
    return (bits + 0x7fff + (bits >> 16 & 1)) & HIGH_HALF;
}

HOT_INLINE words combine(enum datatype datatype, enum reduction_op op, words a, words b)
{
    if (datatype == DATATYPE_FLOAT32)
        return combine_floats(op, a, b);
    if (datatype == DATATYPE_BFLOAT16)
        return round_to_high_half(combine_floats(op, a & HIGH_HALF, b & HIGH_HALF)) |
               round_to_high_half(combine_floats(op, a << 16, b << 16)) >> 16;
    if (op == REDUCTION_SUM)
        return datatype_bytes(datatype) == 4 ? a + b : (words)((longs)a + (longs)b);
    if (datatype == DATATYPE_INT32)
        return pick(op, (words)((signed_words)a < (signed_words)b), a, b);
    if (datatype == DATATYPE_UINT32)
        return pick(op, (words)(a < b), a, b);
    if (datatype == DATATYPE_INT64)
        return pick(op, (words)((signed_longs)a < (signed_longs)b), a, b);
    return pick(op, (words)((longs)a < (longs)b), a, b);
}

HOT_INLINE void combine_some(enum datatype datatype, enum reduction_op op, uint8_t *total,
                             const uint8_t *more, uint32_t bytes)
{
    words a = {0}, b = {0};

    memcpy(&a, total, bytes);
    memcpy(&b, more, bytes);
    a = combine(datatype, op, a, b);
    memcpy(total, &a, bytes);
}

HOT_INLINE void combine_all(enum datatype datatype, enum reduction_op op, uint8_t *total,
                            const uint8_t *more, uint32_t bytes)
{
    uint32_t whole_bytes = bytes - bytes % VECTOR_BYTES;

    for (size_t at = 0; at < whole_bytes; at += VECTOR_BYTES)
        combine_some(datatype, op, total + at, more + at, VECTOR_BYTES);
    if (bytes % VECTOR_BYTES)
        combine_some(datatype, op, total + whole_bytes, more + whole_bytes, bytes % VECTOR_BYTES);
}

/* This and the next give each pair of a datatype and an operation a loop of its own. */
HOT_INLINE void combine_as(enum datatype datatype, enum reduction_op op, uint8_t *total,
                           const uint8_t *more, uint32_t bytes)
{
    if (op == REDUCTION_SUM)
        combine_all(datatype, REDUCTION_SUM, total, more, bytes);
    else if (op == REDUCTION_MIN)
        combine_all(datatype, REDUCTION_MIN, total, more, bytes);
    else
        combine_all(datatype, REDUCTION_MAX, total, more, bytes);
}

void reduction_combine(enum datatype datatype, enum reduction_op op, uint8_t *total,
                       const uint8_t *more, uint32_t bytes)
{
    if (datatype == DATATYPE_INT32)
        combine_as(DATATYPE_INT32, op, total, more, bytes);
    else if (datatype == DATATYPE_UINT32)
        combine_as(DATATYPE_UINT32, op, total, more, bytes);
    else if (datatype == DATATYPE_INT64)
        combine_as(DATATYPE_INT64, op, total, more, bytes);
    else if (datatype == DATATYPE_UINT64)
        combine_as(DATATYPE_UINT64, op, total, more, bytes);
    else if (datatype == DATATYPE_FLOAT32)
        combine_as(DATATYPE_FLOAT32, op, total, more, bytes);
    else
        combine_as(DATATYPE_BFLOAT16, op, total, more, bytes);
}
