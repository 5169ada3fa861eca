#include "pipeline/nic/psn_set.h"

#include <stdlib.h>

#define LEAST_WORDS 4

static bool grow(struct psn_set *set, uint64_t psn)
{
    struct psn_set grown = *set;

    grown.word_count = LEAST_WORDS;
    while (!psn_set_reaches(&grown, psn))
        grown.word_count *= 2;
    grown.words = calloc(grown.word_count, sizeof(*grown.words));
    if (!grown.words)
        return false;
    for (uint64_t word = 0; word < set->word_count; word++)
        *psn_set_word(&grown, set->floor + word * 64) = *psn_set_word(set, set->floor + word * 64);
    free(set->words);
    *set = grown;
    return true;
}

bool psn_set_add(struct psn_set *set, uint64_t psn)
{
    if (!psn_set_reaches(set, psn) && !grow(set, psn))
        return false;
    set->count += !psn_set_has(set, psn);
    *psn_set_word(set, psn) |= UINT64_C(1) << psn % 64;
    return true;
}

uint64_t psn_set_next(const struct psn_set *set, uint64_t psn)
{
    for (;; psn += 64 - psn % 64) {
        uint64_t bits = *psn_set_word(set, psn) >> psn % 64;

        if (bits)
            return psn + (unsigned)__builtin_ctzll(bits);
    }
}

void psn_set_raise(struct psn_set *set, uint64_t floor)
{
    for (; set->count && set->floor < floor; set->floor++)
        psn_set_take(set, set->floor);
    set->floor = floor;
}

void psn_set_free(struct psn_set *set)
{
    free(set->words);
    *set = (struct psn_set){0};
}
