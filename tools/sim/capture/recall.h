/* Remembers the latest few thousand of something, by hash, in memory that does not grow. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "pipeline/base/error.h"

/* All zeros is empty. One thread owns it. */
struct recall {
    struct recalled {
        uint64_t key;
        uint64_t value;
        uint64_t time_ns;
    } * entries;
};

/* NULL if it is not there. What either returns lasts until the next call. */
struct recalled *recall_find(struct recall *recall, uint64_t key);

/* A new entry has zeros, and may push out one that was not used of late. NULL without memory. */
struct recalled *recall_add(struct recall *recall, uint64_t key, struct error *error);

void recall_free(struct recall *recall);
