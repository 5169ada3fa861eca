/* A set of packet numbers that lie near one another, as a ring of bits that grows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros is an empty one. No member is under `floor`. */
struct psn_set {
    uint64_t *words;
    uint64_t floor;
    uint32_t word_count; /* 0, or a power of two */
    uint32_t count;
};

static inline uint64_t *psn_set_word(const struct psn_set *set, uint64_t psn)
{
    return &set->words[psn / 64 & (set->word_count - 1)];
}

static inline bool psn_set_reaches(const struct psn_set *set, uint64_t psn)
{
    return psn >= set->floor && psn / 64 - set->floor / 64 < set->word_count;
}

static inline bool psn_set_has(const struct psn_set *set, uint64_t psn)
{
    return psn_set_reaches(set, psn) && *psn_set_word(set, psn) >> psn % 64 & 1;
}

/* Returns whether it was there. */
static inline bool psn_set_take(struct psn_set *set, uint64_t psn)
{
    if (!set->count || !psn_set_has(set, psn))
        return false;
    *psn_set_word(set, psn) &= ~(UINT64_C(1) << psn % 64);
    set->count--;
    return true;
}

/* For one that is not under the floor. False if memory runs out. */
bool psn_set_add(struct psn_set *set, uint64_t psn);

/* The least member from `psn` on, of which there must be one. */
uint64_t psn_set_next(const struct psn_set *set, uint64_t psn);

/* Raises the floor, and removes what is under it. */
void psn_set_raise(struct psn_set *set, uint64_t floor);

void psn_set_free(struct psn_set *set);
