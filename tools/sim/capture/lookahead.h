/*
 * Goes through a source from its start, unpacking gzip, and can show its next bytes before they are
 * taken.
 */
#pragma once

#include "tools/sim/capture/gunzip.h"

#define LOOKAHEAD_BYTES (64 << 10)

/* It starts as zeros. */
struct lookahead {
    struct source *source;
    struct gunzip *gunzip; /* or NULL */
    bool has_failed;       /* with a message that names the source */
    uint64_t read_bytes;   /* from the source */
    size_t start, end;     /* of what has been read and not taken */
    uint8_t bytes[LOOKAHEAD_BYTES];
};

/* It then holds just `header_bytes`, unless there are fewer. Close it also after a failure. */
bool lookahead_open(struct lookahead *ahead, struct source *source, size_t header_bytes,
                    struct error *error);
void lookahead_close(struct lookahead *ahead);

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

/* Whether it holds so many, once it has read on if need be. If not, see `has_failed`. */
static inline bool lookahead_reach(struct lookahead *ahead, size_t bytes, struct error *error)
{
    return lookahead_count(ahead) >= bytes ||
           (lookahead_fill(ahead, bytes, LOOKAHEAD_BYTES, error) &&
            lookahead_count(ahead) >= bytes);
}

/* As source_read. It gives what it holds first, and then reads without looking ahead. */
ssize_t lookahead_take(struct lookahead *ahead, void *to, size_t bytes, struct error *error);

/*
 * Damaged gzip data can unpack to nonsense long before its checksum comes. So after bytes that make
 * no sense, this reads on for a while, and replaces the error if it finds that cause.
 */
void lookahead_look_for_damage(struct lookahead *ahead, struct error *error);
