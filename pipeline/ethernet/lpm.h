/*
 * Longest-prefix match, built once and then read by any thread. A table on the first bits leads
 * into a trie of 64-way nodes that store only the children they have, found by counting bits (after
 * Poptrie). A few routes take a few kilobytes, so that a fabric can hold thousands of tables.
 */
#pragma once

#include "pipeline/base/address.h"
#include "pipeline/base/bits.h"
#include "pipeline/base/prefetch.h"

#define LPM_MISS 0
#define LPM_MAX_VALUE INT32_MAX
#define LPM_NODE_FLAG (UINT32_C(1) << 31)
#define LPM_STRIDE_BITS 6

struct lpm_rule {
    struct ip_prefix prefix; /* host bits are ignored */
    uint32_t value;          /* 1 to LPM_MAX_VALUE */
};

struct lpm_node {
    uint64_t children;    /* which of the 64 ways lead to another node */
    uint64_t leaf_starts; /* where a run of other ways with one value begins */
    uint32_t first_child;
    uint32_t first_leaf;
};

/* Bits that all routes under a node have in common, which a lookup checks and steps over. */
struct lpm_skip {
    uint64_t bits;      /* in the low end */
    uint32_t count;     /* under 64 */
    uint32_t otherwise; /* the value for an address that lacks them */
};

struct lpm {
    uint32_t *root; /* a value, or LPM_NODE_FLAG and a node */
    struct lpm_node *nodes;
    struct lpm_skip *skips; /* as `nodes`, for IPv6, whose routes are few for their length */
    uint32_t *leaves;
    uint8_t *codes; /* if there are many leaves of few values: for each, where `leaves` has it */
    unsigned root_bits;
};

/* Uses the rules of one family. Of two with one prefix, the first wins. False without memory. */
bool lpm_build(struct lpm *lpm, uint8_t family, const struct lpm_rule *rules, uint32_t count);
void lpm_free(struct lpm *lpm);

/* `may_skip` is false only for a table of IPv4 rules, which spares it a test. */
HOT_INLINE uint32_t lpm_walk(const struct lpm *lpm, uint64_t high, uint64_t low, bool is_long,
                             bool may_skip)
{
    unsigned taken_bits = lpm->root_bits;
    uint32_t entry = lpm->root[high >> (64 - taken_bits)];

    if (!(entry & LPM_NODE_FLAG))
        return entry;

    for (size_t index = entry & ~LPM_NODE_FLAG;; taken_bits = LPM_STRIDE_BITS) {
        const struct lpm_node *node = &lpm->nodes[index];

        high = high << taken_bits | (is_long ? low >> (64 - taken_bits) : 0);
        low <<= taken_bits;
        if (may_skip && lpm->skips && lpm->skips[index].count) {
            const struct lpm_skip *skip = &lpm->skips[index];

            if (high >> (64 - skip->count) != skip->bits)
                return skip->otherwise;
            high = high << skip->count | low >> (64 - skip->count);
            low <<= skip->count;
        }

        unsigned later_ways = (unsigned)(~high >> (64 - LPM_STRIDE_BITS));
        uint64_t children_so_far = node->children << later_ways;

        if (!(children_so_far >> 63)) {
            uint32_t leaf = node->first_leaf - 1 +
                            (unsigned)__builtin_popcountll(node->leaf_starts << later_ways);

            return lpm->leaves[RARELY(lpm->codes) ? lpm->codes[leaf] : leaf];
        }
        index = node->first_child - 1 + (unsigned)__builtin_popcountll(children_so_far);
    }
}

/* The address is in the top bits of `high`, and if it `is_long` runs on into `low`. */
HOT_INLINE uint32_t lpm_find(const struct lpm *lpm, uint64_t high, uint64_t low, bool is_long)
{
    return lpm_walk(lpm, high, is_long ? low : 0, is_long, true);
}

/* These take an address as it is on the wire. */
HOT_INLINE uint32_t lpm_find_v4(const struct lpm *lpm, const uint8_t *address)
{
    return lpm_walk(lpm, (uint64_t)load_be32(address) << 32, 0, false, false);
}

/* The first below the root, or NULL. */
HOT_INLINE const struct lpm_node *lpm_first_node_v4(const struct lpm *lpm, const uint8_t *address)
{
    uint32_t entry = lpm->root[load_be32(address) >> (32 - lpm->root_bits)];

    return entry & LPM_NODE_FLAG ? &lpm->nodes[entry & ~LPM_NODE_FLAG] : NULL;
}

/* In a table with `codes`, asks for the one that a lookup ends at if that node is its last. */
HOT_INLINE void lpm_prefetch_code_v4(const struct lpm *lpm, const uint8_t *address)
{
    const struct lpm_node *node = lpm_first_node_v4(lpm, address);
    unsigned later_ways = ~load_be32(address) << lpm->root_bits >> (32 - LPM_STRIDE_BITS);

    if (node)
        prefetch_line(lpm->codes + node->first_leaf +
                      __builtin_popcountll(node->leaf_starts << later_ways) - 1);
}

HOT_INLINE uint32_t lpm_find_v6(const struct lpm *lpm, const uint8_t *address)
{
    return lpm_find(lpm, load_be64(address), load_be64(address + 8), true);
}
