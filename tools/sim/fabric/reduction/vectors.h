/* The hosts' vectors in one collective, how they are cut into segments, and what each must give. */
#pragma once

#include "pipeline/reduction/segment.h"
#include "tools/sim/fabric/reduction/tree.h"

#define EVERY_RANK UINT32_MAX

struct collective {
    uint64_t key; /* from which the vectors are drawn */
    uint64_t size_bytes;
    uint32_t rank_count;
    uint32_t segment_bytes;
    uint8_t pattern;  /* enum pattern */
    uint8_t datatype; /* enum datatype */
    uint8_t op;       /* enum reduction_op */
};

/* A segment's part of every host's vector. */
struct piece {
    uint64_t offset_bytes;
    uint32_t bytes;
    uint32_t receiver; /* a rank, or EVERY_RANK */
};

uint64_t collective_piece_count(const struct collective *collective);
struct piece collective_piece(const struct collective *collective, uint64_t index);
void collective_draw(const struct collective *collective, uint32_t rank, struct piece piece,
                     uint8_t *data);

/* Draws every rank's, and combines them in the tree's order. `room` has a segment for each level.
 */
void collective_work_out(const struct collective *collective, const struct tree *tree,
                         struct piece piece, uint8_t *room, uint8_t *result);
