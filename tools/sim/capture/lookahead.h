/* Goes through a source from its start, and can show its next bytes before they are taken. */
#pragma once

#include "tools/sim/capture/source.h"

#define LOOKAHEAD_BYTES (64 << 10)

/* It starts as zeros, but for `source`. */
struct lookahead {
    struct source *source;
    uint64_t read_bytes; /* from the source */
    size_t start, end;   /* of what has been read and not taken */
    uint8_t bytes[LOOKAHEAD_BYTES];
};

static inline size_t lookahead_count(const struct lookahead *ahead)
{
    return ahead->end - ahead->start;
}

/* They stay in place until the next lookahead_fill. */
static inline const uint8_t *lookahead_next(const struct lookahead *ahead)
{
    return ahead->bytes + ahead->start;
}

/* Reads until it holds `least` bytes or the source ends, and never more than `most`. */
bool lookahead_fill(struct lookahead *ahead, size_t least, size_t most, struct error *error);

/* As source_read. It gives what it holds first, and then reads without looking ahead. */
ssize_t lookahead_take(struct lookahead *ahead, void *to, size_t bytes, struct error *error);
