#include <math.h>
#include <string.h>

#include "pipeline/reduction/arithmetic.h"
#include "test/pipeline/rig/seeds.h"
#include "test/support/unit.h"

#define ROOM_BYTES 96

static uint64_t combined(enum datatype datatype, enum reduction_op op, uint64_t a, uint64_t b)
{
    reduction_combine(datatype, op, (uint8_t *)&a, (const uint8_t *)&b, datatype_bytes(datatype));
    return a;
}

TEST(integers_wrap_and_compare_by_their_sign)
{
    CHECK_EQUAL(combined(DATATYPE_INT32, REDUCTION_SUM, INT32_MAX, 1), 0x80000000);
    CHECK_EQUAL(combined(DATATYPE_UINT64, REDUCTION_SUM, UINT32_MAX, 1), UINT64_C(1) << 32);
    CHECK_EQUAL(combined(DATATYPE_INT32, REDUCTION_MIN, UINT32_MAX, 1), UINT32_MAX);
    CHECK_EQUAL(combined(DATATYPE_UINT32, REDUCTION_MIN, UINT32_MAX, 1), 1);
    CHECK_EQUAL(combined(DATATYPE_INT64, REDUCTION_MAX, UINT64_MAX, 1), 1);
    CHECK_EQUAL(combined(DATATYPE_UINT64, REDUCTION_MAX, UINT64_MAX, 1), UINT64_MAX);
}

/* In bfloat16. With sixteen zeros after them, those that are exact hold for float32 too. */
TEST(floats_keep_the_stated_rules)
{
    static const struct {
        uint8_t op;
        uint16_t a, b, result;
        bool is_exact;
    } cases[] = {
        {REDUCTION_SUM, 0x4380, 0x3f80, 0x4380, false}, /* 256 + 1 ties down to even */
        {REDUCTION_SUM, 0x4381, 0x3f80, 0x4382, false}, /* and 258 + 1 up */
        {REDUCTION_SUM, 0x7f7f, 0x7b00, 0x7f80, false}, /* half a step past the largest */
        {REDUCTION_SUM, 0x7f7f, 0x7f7f, 0x7f80, true},
        {REDUCTION_SUM, 0x0001, 0x0001, 0x0002, true}, /* subnormals are kept */
        {REDUCTION_SUM, 0x7f80, 0xff80, 0x7fc0, true},
        {REDUCTION_SUM, 0xffa1, 0x3f80, 0x7fc0, true},
        {REDUCTION_SUM, 0x8000, 0x8000, 0x8000, true},
        {REDUCTION_SUM, 0x3f80, 0xbf80, 0x0000, true},
        {REDUCTION_MIN, 0x0000, 0x8000, 0x8000, true},
        {REDUCTION_MAX, 0x0000, 0x8000, 0x0000, true},
        {REDUCTION_MIN, 0x7f81, 0xff80, 0x7fc0, true},
        {REDUCTION_MAX, 0xffff, 0x7f80, 0x7fc0, true},
    };

    for (size_t index = 0; index < sizeof(cases) / sizeof(*cases); index++) {
        uint64_t a = cases[index].a, b = cases[index].b, result = cases[index].result;

        CHECK_EQUAL(combined(DATATYPE_BFLOAT16, cases[index].op, a, b), result);
        CHECK_EQUAL(combined(DATATYPE_BFLOAT16, cases[index].op, b, a), result);
        if (cases[index].is_exact)
            CHECK_EQUAL(combined(DATATYPE_FLOAT32, cases[index].op, a << 16, b << 16),
                        result << 16);
    }
}

static double value_of(uint64_t bits, unsigned shift)
{
    uint32_t word = (uint32_t)bits << shift;
    float value;

    memcpy(&value, &word, sizeof(value));
    return value;
}

/* By way of a double, and libm's rounding to so many digits. */
static uint64_t plain_floats(enum reduction_op op, uint64_t a, uint64_t b, unsigned shift)
{
    double x = value_of(a, shift), y = value_of(b, shift), sum = x + y;
    uint32_t bits;
    int exponent;

    if (op == REDUCTION_SUM ? isnan(sum) : isnan(x) || isnan(y))
        return 0x7fc00000 >> shift;
    if (op != REDUCTION_SUM)
        return (x < y || (x == y && signbit(x))) == (op == REDUCTION_MIN) ? a : b;
    frexp(sum, &exponent);
    exponent = (exponent < -125 ? -125 : exponent) - 24 + (int)shift;

    float rounded = (float)(isinf(sum) ? sum : ldexp(nearbyint(ldexp(sum, -exponent)), exponent));

    memcpy(&bits, &rounded, sizeof(bits));
    return bits >> shift;
}

static uint64_t plain(enum datatype datatype, enum reduction_op op, uint64_t a, uint64_t b)
{
    if (datatype == DATATYPE_FLOAT32 || datatype == DATATYPE_BFLOAT16)
        return plain_floats(op, a, b, datatype == DATATYPE_BFLOAT16 ? 16 : 0);
    if (op == REDUCTION_SUM)
        return a + b;

    bool is_less = a < b;

    if (datatype == DATATYPE_INT32)
        is_less = (int32_t)a < (int32_t)b;
    if (datatype == DATATYPE_INT64)
        is_less = (int64_t)a < (int64_t)b;
    return is_less == (op == REDUCTION_MIN) ? a : b;
}

static void agrees_with_one_element_at_a_time(struct random *random)
{
    enum datatype datatype = random_below(random, DATATYPE_COUNT);
    enum reduction_op op = random_below(random, REDUCTION_OP_COUNT);
    uint32_t size = datatype_bytes(datatype), start = random_below(random, 8);
    uint32_t bytes = size * random_below(random, (ROOM_BYTES - 8) / size);
    uint8_t total[ROOM_BYTES], more[ROOM_BYTES], expected[ROOM_BYTES];

    /* Bytes that differ little make floats whose sums must be rounded. */
    for (unsigned at = 0; at < ROOM_BYTES; at++) {
        expected[at] = total[at] = (uint8_t)random_next(random);
        more[at] = (uint8_t)(random_next(random) & ONE_OF(random, 0x81, 0xff)) ^ total[at];
    }
    for (uint32_t at = start; at < start + bytes; at += size) {
        uint64_t a = 0, b = 0;

        memcpy(&a, total + at, size);
        memcpy(&b, more + at, size);
        a = plain(datatype, op, a, b);
        memcpy(expected + at, &a, size);
    }
    reduction_combine(datatype, op, total + start, more + start, bytes);
    CHECK(memcmp(total, expected, ROOM_BYTES) == 0);
}

TEST(vectors_of_any_length_and_alignment_agree_with_plain_arithmetic)
{
    for_each_seed(20000, agrees_with_one_element_at_a_time);
}
