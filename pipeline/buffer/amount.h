/* An amount of buffer. Cells and descriptors run out separately, so every account holds both. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __SSE4_1__
#include <smmintrin.h>
#endif

enum resource {
    CELLS,
    DESCRIPTORS,
    RESOURCE_COUNT,
};

/* A vector, so that one instruction adds both. Index it with enum resource. */
typedef int32_t amount_t __attribute__((vector_size(RESOURCE_COUNT * sizeof(int32_t))));

/* Made as one word, which amount_add takes as it is. */
static inline amount_t amount_of_packet(uint32_t cells)
{
    return (amount_t)((uint64_t)(amount_t){1, 0} * cells + (uint64_t)(amount_t){0, 1});
}

static inline bool amount_any(amount_t amount)
{
    return (uint64_t)amount != 0;
}

static inline bool amount_fits(amount_t amount, amount_t room)
{
    return !amount_any(amount > room);
}

/* Of two amounts that are not negative, so that no lane carries and a plain addition serves. */
static inline void amount_add(amount_t *sum, amount_t more)
{
    *sum = (amount_t)((uint64_t)*sum + (uint64_t)more);
}

static inline int32_t amount_cells_of_word(uint64_t word)
{
    return (int32_t)((uint64_t)(amount_t){1, 0} == 1 ? word : word >> 32);
}

/* As amount_fits(used + more, room) for amounts that are not negative, and with no vector register.
 */
static inline bool amount_sum_fits(amount_t used, amount_t more, amount_t room)
{
    const uint64_t signs = (uint64_t)(amount_t){INT32_MIN, INT32_MIN};

    return !(((uint64_t)room - (uint64_t)used - (uint64_t)more) & signs);
}

static inline amount_t amount_max(amount_t a, amount_t b)
{
#ifdef __SSE4_1__
    return (amount_t)_mm_movepi64_pi64(
        _mm_max_epi32(_mm_movpi64_epi64((__m64)a), _mm_movpi64_epi64((__m64)b)));
#else
    amount_t greater = a > b;

    return (a & greater) | (b & ~greater);
#endif
}

static inline amount_t amount_min(amount_t a, amount_t b)
{
    amount_t greater = a > b;

    return (b & greater) | (a & ~greater);
}

/* How far `amount` is above `floor`, or nothing. */
static inline amount_t amount_above(amount_t amount, amount_t floor)
{
    return amount_max(amount - floor, (amount_t){0, 0});
}

static inline uint64_t cells_for(uint64_t bytes, uint32_t cell_bytes)
{
    return (bytes + cell_bytes - 1) / cell_bytes;
}
