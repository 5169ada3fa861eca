/*
 * The constants of carryless.h. I is the ICRC's polynomial, V the VCRC's, and Q their product.
 *
 * Bits are reflected: a number's lowest bit is its highest power of x. The product of two 64-bit
 * numbers then comes out multiplied by x, so each power here is one short.
 */
#pragma once

#include <stdint.h>

/* Multipliers for the first and the second half of 16 bytes. */
struct multipliers {
    _Alignas(16) uint64_t first;
    uint64_t second;
};

/* To move n bytes further from the end: x^(8n + 63) and x^(8n - 1), mod Q. */
static const struct multipliers by_16_bytes = {0xb6de7fca86d60000, 0x026f115ba2fd0000};
static const struct multipliers by_32_bytes = {0x70966985286d0000, 0x28c2e5ef33e80000};
static const struct multipliers by_48_bytes = {0xf64a1b1b84e30000, 0x2ae4341595b40000};
static const struct multipliers by_64_bytes = {0x0abeecde336d0000, 0xd4bb7a256c930000};
static const struct multipliers by_128_bytes = {0xb058a9c4cc840000, 0xf163ca4d52000000};
static const struct multipliers by_192_bytes = {0x06e301a8654c0000, 0xbaad9361136e0000};
static const struct multipliers by_256_bytes = {0x762341f6b1c50000, 0xa9edb5ce06920000};

/* To hide bytes from the VCRC: 0 mod V, and mod I as above, for n = 0 and for n = -48. */
static const struct multipliers icrc_only = {0xd3f53487e9b60000, 0xe3b5a8e4c0510000};
static const struct multipliers icrc_only_from_48 = {.first = 0x462f7227ce710000};

/* For Barrett's reduction by a polynomial P of degree 32: I, or V times x^16. */
struct divisor {
    _Alignas(16) uint64_t power; /* x^95 mod P, in 32 bits */
    uint64_t reciprocal;         /* x^95 / P */
    uint64_t polynomial;         /* in 33 bits */
};

static const struct divisor icrc_divisor = {0xccaa009e, 0xb4e5b025f7011641, 0x1db710641};
static const struct divisor vcrc_divisor = {0x000049cf, 0x7b347a25b4b0b111, 0x00001a011};
