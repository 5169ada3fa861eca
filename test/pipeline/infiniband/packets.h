/*
 * Builds and reads InfiniBand packets for tests. Of the pipeline's code it uses only
 * infiniband_seal, which has tests of its own.
 */
#pragma once

#include "test/pipeline/rig/driver.h"

#define LID_OF(host) (0x10 + (host))
#define GROUP_LID 0xc001

/* A field of 0 takes its default, so this stands for a LID or P_Key of zero. */
#define REAL_ZERO 0x10000

#define ONE_BLOCK_BYTES 62
#define FULL_BYTES 4122 /* with a payload of 4096, which makes 65 blocks */
#define BYTES_OF_BLOCKS(blocks) (64 * (blocks)-2)

/* With nothing but `from` and `to`, an RC SEND of ONE_BLOCK_BYTES in the default partition. */
struct packet_spec {
    uint16_t from;
    uint16_t to;
    uint32_t dlid;
    uint32_t pkey;
    uint32_t length;
    uint32_t queue_pair;
    uint32_t sequence;
    uint8_t lane;
    uint8_t level;
    bool global; /* with a GRH */
    bool raw;
    bool fecn;
    bool marked; /* for adaptive routing */
};

struct update {
    uint8_t operand;
    uint8_t lane;
    uint32_t fctbs; /* these two are cut to 12 bits when sent */
    uint32_t fccl;
};

#define NORMAL 0
#define INIT 1

#define PACKET(...) packet_build((struct packet_spec){__VA_ARGS__})
#define UPDATE(...) update_build((struct update){__VA_ARGS__})
#define ON_LANE(number) .lane = (number), .level = (number)

struct frame packet_build(struct packet_spec spec);
struct frame update_build(struct update update);

/* Changes a byte, and makes the CRCs right again. */
struct frame sealed_with_byte(struct frame frame, uint32_t offset, uint8_t value);

/* The same for the VCRC alone, or a flow-control packet's CRC. */
struct frame relayed_with_byte(struct frame frame, uint32_t offset, uint8_t value);

static inline uint32_t blocks_of(uint32_t bytes)
{
    return bytes / 64 + (bytes % 64 != 0);
}

static inline bool is_update(const struct sent_frame *sent)
{
    return sent->length == 6;
}

/* Ends the test if its CRC is wrong. */
struct update sent_update(const struct sent_frame *sent);
unsigned sent_lane(const struct sent_frame *sent);
bool sent_fecn(const struct sent_frame *sent);
