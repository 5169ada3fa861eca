/*
 * p4c copies nearly every value through temporaries and tests it with two jumps, and SWX takes some
 * thirty machine instructions for each. These passes take most of that out.
 *
 * A pass removes an instruction by making it a P4_PREFETCH. None looks into a loop: where a jump
 * goes backward, nothing is known and everything is needed. One that gives false lacked memory.
 */
#pragma once

#include "p4/engine/plan.h"

/* The variables that an action, or any action of a table, can read and write. */
struct effects {
    uint64_t *reads;
    uint64_t *writes;
    uint64_t headers_written;
};

struct optimiser {
    struct p4_plan *plan;
    size_t set_words; /* in a set of variables */
    struct effects *tables;
    bool changed;
};

static inline bool set_has(const uint64_t *set, uint32_t variable)
{
    return set[variable / 64] >> variable % 64 & 1;
}

/* Takes a void *, for p4_plan_visit_reads. */
static inline void set_add(void *set, uint32_t variable)
{
    ((uint64_t *)set)[variable / 64] |= UINT64_C(1) << variable % 64;
}

static inline void set_join(uint64_t *set, const uint64_t *other, size_t words)
{
    for (size_t i = 0; i < words; i++)
        set[i] |= other[i];
}

static inline void remove_instruction(struct optimiser *optimiser, struct p4_instruction *step)
{
    *step = (struct p4_instruction){.opcode = P4_PREFETCH, .line = step->line};
    optimiser->changed = true;
}

/* Reads a value where it came from, works out what is constant, and skips decided jumps. */
bool propagate_values(struct optimiser *optimiser, struct p4_block *block);

/* Removes what nothing reads, and computes a temporary in the field that it is moved to. */
bool remove_dead_values(struct optimiser *optimiser);

/* Closes up the block over what is removed or never reached, and turns two jumps into one. */
bool tidy_block(struct optimiser *optimiser, struct p4_block *block);

/* Puts code after the jump that leads to it. Last, since it makes jumps backward of no loop. */
bool arrange_block(struct p4_block *block);

/* One for each instruction, for the caller to free. */
bool *find_targets(const struct p4_block *block);
