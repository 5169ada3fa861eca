/* Builds and reads reduction packets of int32, byte by byte as docs/reduction.md draws them. */
#pragma once

#include "pipeline/reduction/aggregator.h"
#include "test/pipeline/infiniband/links.h"

#define SWITCH_LID 9
#define TREE 77
#define TEST_PARTITION 0x7fff
#define LEVEL 2

/* With nothing but `value`, a contribution of one element to a sum for every host. */
struct segment_spec {
    uint64_t sequence;
    int32_t value;
    uint32_t receiver; /* plus one */
    uint32_t tree;
    uint16_t pkey;
    uint8_t kind;
    uint8_t op;
    uint8_t datatype;
    bool is_empty;
};

#define SEGMENT(...) segment_build((struct segment_spec){__VA_ARGS__})

struct frame segment_build(struct segment_spec spec);
struct segment_spec segment_of(const struct sent_frame *sent);

/* Port n of the first `child_count` leads to place n. The next is to the parent, if it has one. */
struct rig *start_aggregator(unsigned child_count, bool has_parent, uint32_t slot_count);
