/* The seeds of a sweep. */
#pragma once

#include "control/config/values.h"

#define MAX_SEEDS 1000

struct seed_list {
    uint32_t count;
    uint64_t items[MAX_SEEDS];
};

extern const struct value_type type_seeds; /* struct seed_list */
