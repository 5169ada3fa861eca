/* Derives the constants of the carry-less CRC again, and runs its widest loop in plain C. */
#include "pipeline/base/random.h"
#include "pipeline/infiniband/crc/wide.h"
#include "test/support/unit.h"

/* Bit n stands for x^n. */
typedef unsigned __int128 polynomial;

#define ICRC ((polynomial)0x104c11db7)
#define VCRC ((polynomial)0x1100b)

static polynomial times(uint64_t a, uint64_t b)
{
    polynomial product = 0;

    for (int bit = 0; bit < 64; bit++)
        product ^= b >> bit & 1 ? (polynomial)a << bit : 0;
    return product;
}

static uint64_t divide(polynomial dividend, uint64_t divisor, polynomial *quotient)
{
    int degree = 63 - __builtin_clzll(divisor);

    *quotient = 0;
    for (int shift = 127 - degree; shift >= 0; shift--) {
        if (dividend >> (shift + degree) & 1) {
            dividend ^= (polynomial)divisor << shift;
            *quotient |= (polynomial)1 << shift;
        }
    }
    return (uint64_t)dividend;
}

static uint64_t modulo(polynomial dividend, uint64_t divisor)
{
    polynomial quotient;

    return divide(dividend, divisor, &quotient);
}

static uint64_t shifted(uint64_t value, unsigned bits, uint64_t divisor)
{
    for (value = modulo(value, divisor); bits; bits--)
        value = modulo((polynomial)value << 1, divisor);
    return value;
}

static uint64_t reflected(uint64_t value, int bits)
{
    uint64_t result = 0;

    for (int bit = 0; bit < bits; bit++)
        result |= (value >> bit & 1) << (bits - 1 - bit);
    return result;
}

TEST(the_folding_constants_are_powers_of_x_modulo_both_polynomials)
{
    const struct {
        unsigned bytes;
        const struct multipliers *by;
    } folds[] = {{16, &by_16_bytes},  {32, &by_32_bytes},   {48, &by_48_bytes},
                 {64, &by_64_bytes},  {128, &by_128_bytes}, {192, &by_192_bytes},
                 {256, &by_256_bytes}};
    uint64_t both = (uint64_t)times(ICRC, VCRC);

    for (unsigned i = 0; i < sizeof(folds) / sizeof(folds[0]); i++) {
        CHECK_EQUAL(reflected(folds[i].by->first, 64), shifted(1, 8 * folds[i].bytes + 63, both));
        CHECK_EQUAL(reflected(folds[i].by->second, 64), shifted(1, 8 * folds[i].bytes - 1, both));
    }
}

TEST(the_header_constants_vanish_for_the_vcrc_alone)
{
    /* Each is x^-short_by times x^63 for the ICRC. */
    const struct {
        uint64_t constant;
        unsigned short_by;
    } cases[] = {{icrc_only.first, 0}, {icrc_only.second, 64}, {icrc_only_from_48.first, 48 * 8}};

    for (unsigned i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
        uint64_t constant = reflected(cases[i].constant, 64);

        CHECK_EQUAL(modulo(constant, VCRC), 0);
        CHECK_EQUAL(shifted(constant, cases[i].short_by, ICRC), shifted(1, 63, ICRC));
    }
}

static void check_divisor(const struct divisor *divisor, uint64_t by)
{
    polynomial quotient;

    CHECK_EQUAL(reflected(divisor->power, 32), divide((polynomial)1 << 95, by, &quotient));
    CHECK_EQUAL(reflected(divisor->reciprocal, 64), quotient);
    CHECK_EQUAL(divisor->polynomial, reflected(by, 33));
}

TEST(the_divisors_are_barretts)
{
    check_divisor(&icrc_divisor, ICRC);
    check_divisor(&vcrc_divisor, VCRC << 16);
}

#if __BYTE_ORDER == __LITTLE_ENDIAN
static void step_in_plain_c(wide_vector *sum, const struct multipliers *by, const void *addend)
{
    for (int i = 0; i < 8; i += 2) {
        polynomial product = times((*sum)[i], by->first) ^ times((*sum)[i + 1], by->second);

        (*sum)[i] = (uint64_t)product ^ load_raw64((const uint8_t *)addend + 8 * i);
        (*sum)[i + 1] = (uint64_t)(product >> 64) ^ load_raw64((const uint8_t *)addend + 8 * i + 8);
    }
}

static uint64_t remainder_of(const uint8_t *bytes, uint32_t length, uint64_t divisor)
{
    uint64_t remainder = 0;

    for (uint32_t i = 0; i < length; i += 8)
        remainder =
            modulo((polynomial)remainder << 64 | reflected(load_raw64(bytes + i), 64), divisor);
    return remainder;
}

TEST(the_wide_loop_keeps_both_remainders)
{
    struct random random = random_make(1, 0);
    uint64_t both = (uint64_t)times(ICRC, VCRC);
    uint8_t bytes[4300];

    for (uint32_t length = WIDE_BYTES; length < sizeof(bytes); length += 21) {
        wide_vector sum;

        for (uint32_t i = 0; i < length; i++)
            bytes[i] = (uint8_t)random_below(&random, 256);
        memcpy(&sum, bytes, WIDE_BYTES);
        fold_wide(&sum, bytes + WIDE_BYTES, length - WIDE_BYTES, step_in_plain_c);
        CHECK_EQUAL(remainder_of((const uint8_t *)&sum, WIDE_BYTES, both),
                    remainder_of(bytes, length - length % WIDE_BYTES, both));
    }
}
#endif
